/* Times every view, writer and reader on a made-up profile, and on one with ten times the stacks
 * and functions. */
#include "../workloads/formats/synthetic.h"
#include "ptop/base/text.h"
#include "ptop/format/format.h"
#include "ptop/format/open.h"
#include "ptop/ui/app.h"

#include <dlfcn.h>

#define ROUNDS 3
#define KEY_GOAL_MS 30
#define GROWTH_GOAL 15 /* ten times the work, with sorting and colder caches */

struct job {
	const char *name;
	int64_t (*time_ns)(struct snapshot *snapshot, const char *argument);
	const char *argument;
};

static int64_t cpu_ns(void)
{
	return clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static void check(bool done, const struct failure *why)
{
	if (done)
		return;
	fprintf(stderr, "%s\n", why->message);
	exit(1);
}

static void draw_screen(struct app *app, struct canvas *canvas)
{
	canvas_reset(canvas, 120, 40);
	app_draw(app, canvas);
}

/* Times the last key, or with none the showing of a new snapshot. */
static int64_t time_keys(struct snapshot *snapshot, const char *keys)
{
	struct app app;
	struct canvas canvas = {0};
	int64_t start_ns = cpu_ns();
	app_init(&app, (struct scene){.spool = -1}, (struct lens){0}, snapshot);
	draw_screen(&app, &canvas);
	for (; *keys; keys++) {
		start_ns = cpu_ns();
		app_key(&app, *keys);
		if (app.request.kind == REQUEST_MARK)
			app_mark_at(&app, snapshot->counts.end_ns / 2);
		draw_screen(&app, &canvas);
	}
	int64_t spent_ns = cpu_ns() - start_ns;
	app_deinit(&app);
	canvas_deinit(&canvas);
	return spent_ns;
}

static int64_t time_writer(struct snapshot *snapshot, const char *path)
{
	struct failure why;
	int64_t start_ns = cpu_ns();
	struct window *window = window_create(snapshot, (struct lens){0});
	check(format_save(format_for_path(path), &(struct report){.window = window}, path, true,
	                  &why),
	      &why);
	window_destroy(window);
	return cpu_ns() - start_ns;
}

/* A gmon file is read against a program, for which this one serves. */
static int64_t time_reader(struct snapshot *snapshot, const char *path)
{
	(void)snapshot;
	char *alone[] = {(char *)path, NULL}, *with_program[] = {"/proc/self/exe", *alone, NULL};
	struct failure why;
	struct opened opened;
	int64_t start_ns = cpu_ns();
	check(profile_open(&opened, text_ends_with(path, ".gmon") ? with_program : alone, NULL,
	                   NULL, &why),
	      &why);
	profile_close(&opened);
	return cpu_ns() - start_ns;
}

static const struct job jobs[] = {
        {"functions", time_keys, ""},
        {"inlined as rows", time_keys, "I"},
        {"merged templates", time_keys, "M"},
        {"folded libraries", time_keys, "L"},
        {"modules", time_keys, "b"},
        {"one function", time_keys, "\n"},
        {"source", time_keys, "a"},
        {"threads", time_keys, "t"},
        {"call tree", time_keys, "T"},
        {"callers", time_keys, "c"},
        {"flame graph", time_keys, "F"},
        {"history", time_keys, "H"},
        {"diff", time_keys, "md"},
        {"write text", time_writer, "out.txt"},
        {"write JSON", time_writer, "out.json"},
        {"write pprof", time_writer, "out.pb.gz"},
        {"write SVG", time_writer, "out.svg"},
        {"write folded", time_writer, "out.folded"},
        {"write gmon", time_writer, "out.gmon"},
        {"write callgrind", time_writer, "out.callgrind"},
        {"read pprof", time_reader, "out.pb.gz"},
        {"read folded", time_reader, "out.folded"},
        {"read gmon", time_reader, "out.gmon"},
};

static void move_into_own_code(struct catalog *catalog)
{
	extern const char etext[];
	Dl_info own;
	dladdr(jobs, &own);
	uint64_t end = (uintptr_t)etext - (uintptr_t)own.dli_fbase;
	ARRAY_EACH (location, catalog->locations) {
		location->elf_addr = end / 2 + location->elf_addr % (end / 2);
		location->symbol_addr = location->elf_addr & ~UINT64_C(63);
	}
}

static void time_jobs(uint32_t scale, double *milliseconds)
{
	struct synthetic made = {.random = random_seeded(1),
	                         .samples = 4000 * scale,
	                         .functions = 500 * scale,
	                         .depth = 40,
	                         .threads = 8,
	                         .gap_ns = 15 * MILLISECOND,
	                         .limits = PROFILE_BATCH_LIMITS};
	struct snapshot *snapshot = make_up_snapshot(&made);
	move_into_own_code(&snapshot->catalog);
	printf("%ux: %u stack nodes, %u entries, %u locations, %u functions\n", scale,
	       snapshot->counts.nodes.count, snapshot->counts.entries.count,
	       snapshot->catalog.locations.count, snapshot->catalog.functions.count);
	for (size_t i = 0; i < LENGTH(jobs); i++) {
		int64_t least_ns = NEVER;
		for (int round = 0; round < ROUNDS; round++) {
			int64_t spent_ns = jobs[i].time_ns(snapshot, jobs[i].argument);
			least_ns = MIN(least_ns, spent_ns);
		}
		milliseconds[i] = 1000 * seconds_from_ns(least_ns);
	}
	snapshot_release(snapshot);
	namebook_deinit(&made.book);
}

static void print_goal(double value, int most)
{
	printf(" (<= %d %-7s", most, value <= most ? "ok)" : "MISSED)");
}

/* It writes its files in the working directory. */
int main(void)
{
	double usual[LENGTH(jobs)], large[LENGTH(jobs)];
	text_init();
	time_jobs(1, usual);
	time_jobs(10, large);
	printf("%-18s %8s %8s %15s %7s\n", "", "1x, ms", "10x, ms", "", "growth");
	for (size_t i = 0; i < LENGTH(jobs); i++) {
		printf("%-18s %8.1f %8.1f", jobs[i].name, usual[i], large[i]);
		if (jobs[i].time_ns == time_keys)
			print_goal(large[i], KEY_GOAL_MS);
		else
			printf("%15s", "");
		printf(" %7.1fx", large[i] / usual[i]);
		print_goal(large[i] / usual[i], GROWTH_GOAL);
		putchar('\n');
	}
	return 0;
}
