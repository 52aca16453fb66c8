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

	int64_t start_ns = now_ns();
	check(format_save(format_named("pprof"), &(struct report){.window = window}, path, true,
	                  &why),
	      &why);
	int64_t saved_ns = now_ns();
	check(profile_open(&opened, (char *[]){path, NULL}, NULL, NULL, &why), &why);
	struct window *again = window_create(opened.snapshot, (struct lens){0});
	int64_t opened_ns = now_ns();

	struct stat status = {0};
	stat(path, &status);
	printf("%9lu %9u %5u-%-3u %7.1f %8.2f %8.2f\n", again->samples,
	       again->counts->entries.count, depth / 2, depth, (double)status.st_size / MIB,
	       seconds_from_ns(saved_ns - start_ns), seconds_from_ns(opened_ns - saved_ns));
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
	puts("  samples   records     depth     MiB   save s   open s");
	time_files(arguments[1], 24);
	time_files(arguments[1], 120);
	return 0;
}
