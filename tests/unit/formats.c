/* Seeded properties of the saved format: a window comes back whole, and damage never crashes. */
#include "../workloads/formats/synthetic.h"
#include "ptop/base/file.h"
#include "ptop/base/text.h"
#include "ptop/format/format.h"
#include "ptop/format/open.h"
#include "ptop/profile/query.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

/* Last, since cmocka makes `fail` a macro. */
#include "unit.h"

#define ROUND_TRIPS 150
#define DAMAGED_COPIES 1500

static struct synthetic recipe(uint64_t seed)
{
	struct synthetic made = {.random = random_seeded(seed), .limits = PROFILE_SCREEN_LIMITS};
	made.samples = seed % 10 ? draw(&made, 600) : 0;
	made.functions = 2 + draw(&made, 40);
	made.depth = 1 + draw(&made, 12);
	made.threads = 1 + draw(&made, 6);
	made.gap_ns = (1 + draw(&made, 60)) * MILLISECOND;
	made.wall = draw(&made, 2);
	return made;
}

static struct lens made_up_lens(struct synthetic *made)
{
	int64_t end_ns = made->samples * made->gap_ns;
	struct lens lens = {.wall = made->wall && draw(made, 2)};
	lens.half_life_ns = draw(made, 2) ? SECOND : 0;
	lens.from_ns = draw(made, 3) ? 0 : end_ns / 3;
	lens.to_ns = draw(made, 3) ? 0 : end_ns / 3 * 2;
	lens.scope = draw(made, 3);
	lens.thread = (struct thread_label){.pid = 100, .tid = 100};
	return lens;
}

static int save(const struct window *window, const char *format)
{
	int descriptor = memfd_create("profile", MFD_CLOEXEC);
	FILE *stream = fdopen(dup(descriptor), "w");
	struct failure why;
	assert_true(format_named(format)->write(stream, &(struct report){.window = window}, &why));
	assert_int_equal(fclose(stream), 0);
	return descriptor;
}

static bool reopen(struct opened *opened, int descriptor, struct failure *why)
{
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", descriptor);
	return profile_open(opened, (char *[]){path, NULL}, NULL, NULL, why);
}

static const char *or_dash(const char *text)
{
	return text ? text : "-";
}

static const char *file_name(const struct catalog *catalog, uint32_t file)
{
	return file == NONE ? "-" : catalog->files.items[file];
}

static void describe_location(FILE *stream, const struct catalog *catalog, uint32_t number)
{
	const struct location *at = &catalog->locations.items[number];
	const struct module *module = &catalog->modules.items[at->module];
	fprintf(stream, "[%lx %lx %x %s %s %s %s %d %u %lx %ld]", at->elf_addr, at->symbol_addr,
	        at->symbol_size, module->name, module->path, module->build_id,
	        or_dash(module->hint), module->kind, module->word_size, module->end_elf_addr,
	        module->modified_ns);
	for (uint32_t level = 0; level < at->frame_count; level++) {
		const struct frame *frame = &location_frames(catalog, number)[level];
		const struct function *function = &catalog->functions.items[frame->function];
		fprintf(stream, "(%s %s %s %s %s:%u %d %lu %s:%u)", function->name,
		        function->signature, or_dash(function->note),
		        function_module(catalog, frame->function)->name,
		        file_name(catalog, function->file), function->line, function->inlined,
		        function->calls, file_name(catalog, frame->file), frame->line);
	}
}

static char *describe_entry(const struct window *window, const struct slice *slice,
                            const struct entry *entry)
{
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	const struct thread_label *thread = &window->counts->threads.items[entry->thread];
	struct cost cost = entry_cost(entry, window_slice_factor(window, slice));
	fprintf(stream, "%ld-%ld %a: %a %a %u, %d %d %s %s %d ", slice->start_ns, slice->end_ns,
	        slice->cpu_ns, cost.weight, (double)(float)cost.square, entry->samples, thread->pid,
	        thread->tid, thread->name, thread->process_name, entry->state);
	const struct stack_node *nodes = window->counts->nodes.items;
	for (uint32_t node = entry->node; node != NONE; node = nodes[node].parent)
		describe_location(stream, window->catalog, nodes[node].location);
	fclose(stream);
	return text;
}

struct description {
	ARRAY(char *) lines;
};

static int compare_lines(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Everything in the window, in words that do not depend on how things are numbered. */
static struct description describe(const struct window *window)
{
	struct description description = {0};
	const struct run_info *run = &window->snapshot->run;
	AUTO_TALLY struct tally functions = query_functions(window);
	ARRAY_PUSH(description.lines,
	           string_format("%s %d %s %s %a %lu %ld %ld [%s] %u", run->command, run->pid,
	                         run->backend, run->passed_over, run->rate_hz, run->lost,
	                         run->charged_ns, window->counts->end_ns, run->unit,
	                         functions.rows.count));
	ARRAY_EACH (slice, window->counts->slices) {
		const struct entry *entries = &window->counts->entries.items[slice->first_entry];
		for (uint32_t i = 0; i < slice->entry_count; i++)
			if (window_slice_factor(window, slice) > 0 &&
			    window_includes(window, &entries[i]))
				ARRAY_PUSH(description.lines,
				           describe_entry(window, slice, &entries[i]));
	}
	ARRAY_SORT(description.lines, compare_lines);
	return description;
}

static void assert_same_window(const struct window *saved, const struct window *opened)
{
	struct description before = describe(saved), after = describe(opened);
	assert_int_equal(before.lines.count, after.lines.count);
	for (uint32_t i = 0; i < MIN(before.lines.count, after.lines.count); i++) {
		assert_string_equal(before.lines.items[i], after.lines.items[i]);
		free(before.lines.items[i]);
		free(after.lines.items[i]);
	}
	ARRAY_FREE(before.lines);
	ARRAY_FREE(after.lines);
	assert_int_equal(saved->samples, opened->samples);
	assert_true(fabs(saved->sum.weight - opened->sum.weight) <= 1e-12 * saved->sum.weight);
}

TEST(any_window_comes_back_exactly)
{
	uint64_t samples = 0;
	for (uint64_t seed = 1; seed <= ROUND_TRIPS; seed++) {
		struct synthetic made = recipe(seed);
		struct snapshot *snapshot = make_up_snapshot(&made);
		if (seed % 7 == 0)
			strcpy(snapshot->run.unit, "page-faults");
		struct window *window = window_create(snapshot, made_up_lens(&made));
		AUTO_CLOSE int file = save(window, "pprof");

		struct opened opened;
		struct failure why;
		assert_string_equal(reopen(&opened, file, &why) ? "" : why.message, "");
		assert_int_equal(opened.snapshot->run.wall, window->lens.wall);
		struct window *again =
		        window_create(opened.snapshot, (struct lens){.wall = window->lens.wall});
		assert_same_window(window, again);
		samples += again->samples;

		window_destroy(again);
		profile_close(&opened);
		window_destroy(window);
		snapshot_release(snapshot);
		namebook_deinit(&made.book);
	}
	assert_true(samples > ROUND_TRIPS * UINT64_C(30));
}

static void write_every_format(struct snapshot *snapshot)
{
	static const char *const formats[] = {"text", "json",      "folded", "pprof",
	                                      "gmon", "callgrind", "svg"};
	struct window *window = window_create(snapshot, (struct lens){.wall = snapshot->run.wall});
	for (size_t i = 0; i < LENGTH(formats); i++)
		close(save(window, formats[i]));
	window_destroy(window);
}

/* Returns whether the damaged copy still opened. */
static bool try_damaged(struct synthetic *made, const uint8_t *bytes, uint32_t size)
{
	AUTO_FREE uint8_t *copy = duplicate(bytes, size, 1);
	for (uint32_t changes = 1 + draw(made, 3); changes; changes--)
		copy[draw(made, size)] = (uint8_t)draw(made, 256);
	AUTO_CLOSE int file = memory_file_create(copy, draw(made, 8) ? size : draw(made, size));

	struct opened opened;
	struct failure why;
	if (!reopen(&opened, file, &why)) {
		assert_non_null(strstr(why.message, "/proc/self/fd/"));
		assert_string_not_equal(why.remedy, "");
		return false;
	}
	write_every_format(opened.snapshot);
	profile_close(&opened);
	return true;
}

static void damage_format(const char *format)
{
	struct synthetic made = recipe(1);
	made.samples = 12;
	struct snapshot *snapshot = make_up_snapshot(&made);
	struct window *window = window_create(snapshot, (struct lens){.wall = made.wall});
	int file = save(window, format);
	lseek(file, 0, SEEK_SET);
	gzFile packed = gzdopen(file, "r");
	AUTO_FREE uint8_t *bytes = allocate(MIB, 1);
	int size = gzread(packed, bytes, MIB);
	gzclose(packed);

	unsigned still_open = 0;
	for (unsigned i = 0; i < DAMAGED_COPIES; i++)
		still_open += try_damaged(&made, bytes, (uint32_t)size);
	assert_in_range(still_open, 1, DAMAGED_COPIES - 1);
	window_destroy(window);
	snapshot_release(snapshot);
	namebook_deinit(&made.book);
}

TEST(damaged_pprof_is_refused_or_usable)
{
	damage_format("pprof");
}

TEST(damaged_folded_stacks_are_refused_or_usable)
{
	damage_format("folded");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(any_window_comes_back_exactly),
	        cmocka_unit_test(damaged_pprof_is_refused_or_usable),
	        cmocka_unit_test(damaged_folded_stacks_are_refused_or_usable),
	};
	text_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
