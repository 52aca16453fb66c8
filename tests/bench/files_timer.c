/* Times saving and opening a made-up profile of a million samples, nearly all different. */
#include "../workloads/formats/synthetic.h"
#include "ptop/base/text.h"
#include "ptop/format/format.h"
#include "ptop/format/open.h"

#include <sys/stat.h>

static void check(bool done, const struct failure *why)
{
	if (done)
		return;
	fprintf(stderr, "%s\n", why->message);
	exit(1);
}

struct moment {
	int64_t wall_ns, cpu_ns;
};

static struct moment now(void)
{
	return (struct moment){now_ns(), clock_read_ns(CLOCK_PROCESS_CPUTIME_ID)};
}

static void print_span(struct moment from, struct moment to)
{
	printf(" %8.2f %6.2f", seconds_from_ns(to.wall_ns - from.wall_ns),
	       seconds_from_ns(to.cpu_ns - from.cpu_ns));
}

static void time_files(char *path, uint32_t depth)
{
	struct synthetic made = {.random = random_seeded(1),
	                         .samples = 1000000,
	                         .functions = 5000,
	                         .depth = depth,
	                         .threads = 8,
	                         .gap_ns = MILLISECOND / 8,
	                         .limits = PROFILE_BATCH_LIMITS};
	struct snapshot *snapshot = make_up_snapshot(&made);
	struct window *window = window_create(snapshot, (struct lens){0});
	struct failure why;
	struct opened opened;

	struct moment start = now();
	check(format_save(format_named("pprof"), &(struct report){.window = window}, path, true,
	                  &why),
	      &why);
	struct moment saved = now();
	check(profile_open(&opened, (char *[]){path, NULL}, NULL, NULL, &why), &why);
	struct window *again = window_create(opened.snapshot, (struct lens){0});
	struct moment end = now();

	struct stat status = {0};
	stat(path, &status);
	printf("%9lu %9u %5u-%-3u %7.1f", again->samples, again->counts->entries.count, depth / 2,
	       depth, (double)status.st_size / MIB);
	print_span(start, saved);
	print_span(saved, end);
	putchar('\n');
	window_destroy(again);
	profile_close(&opened);
	window_destroy(window);
	snapshot_release(snapshot);
	namebook_deinit(&made.book);
}

int main(int count, char **arguments)
{
	if (count != 2) {
		fputs("usage: files_timer SCRATCH_FILE\n", stderr);
		return 2;
	}
	text_init();
	puts("  samples   records     depth     MiB   save s  (CPU)   open s  (CPU)");
	time_files(arguments[1], 24);
	time_files(arguments[1], 120);
	return 0;
}
