/* Golden screens: each view, drawn from a fixed profile after some keys, against a file in
 * tests/golden. With UPDATE_GOLDEN set, the files are written afresh. */
#include "toy.h"
#include "unit.h"

#include "ptop/base/file.h"
#include "ptop/base/text.h"
#include "ptop/image/elf_file.h"
#include "ptop/ui/app.h"
#include "ptop/ui/picker.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define ESCAPE "\033"

static const struct scenario {
	const char *name;
	int width, height;
	const char *keys; /* ( and ) stand for the left and right arrows */
} scenarios[] = {
        {"functions", 100, 20, ""},
        {"functions-80", 80, 16, "jj"},
        {"functions-40", 40, 10, ""},
        {"functions-20", 20, 5, ""},
        {"ascii-functions", 100, 16, ""},
        {"whole-run-by-total", 80, 18, "w>"},
        {"by-name", 80, 18, ">>"},
        {"inlined-as-rows", 80, 16, "I"},
        {"tamed", 100, 18, "wML"},
        {"by-module", 80, 12, "b"},
        {"by-file", 80, 12, "bb"},
        {"filter", 80, 12, "/sor"},
        {"filter-whole-name", 80, 12, "/render\n"},
        {"frozen", 80, 12, "f"},
        {"marker", 80, 18, "/kernel\n"},
        {"function", 100, 26, "\n"},
        {"function-recursive", 80, 20, "/walk\n\n"},
        {"source", 80, 22, "a"},
        {"source-into-callee", 80, 12, "a/solver.step\n\n"},
        {"source-without-lines", 80, 8, "/sin\na"},
#ifdef HAVE_CAPSTONE
        {"assembly", 80, 20, "A"},
#endif
        {"threads", 80, 10, "t"},
        {"one-thread", 80, 12, "tG\n"},
        {"tree", 100, 22, "T"},
        {"tree-filtered", 80, 14, "T/visit\n"},
        {"callers", 100, 20, "/sin\nc*"},
        {"flame", 100, 18, "F"},
        {"flame-zoomed", 80, 14, "Fj\n/integ\n"},
        {"ascii-flame", 80, 12, "Fj)"},
        {"history", 80, 20, "H(((((((((((( ((("},
        {"history-range", 80, 14, "H(((((((((((( (((\n"},
        {"diff", 80, 22,
         "Hg \n"
         "m" ESCAPE "H(((((((((((( (((\nd"},
        {"counts", 110, 30, ""},
        {"counts-80", 80, 24, ""},
        {"counts-source", 110, 24, "a"},
        {"output", 60, 10, "o"},
        {"help", 80, 76, "?"},
        {"quit-question", 80, 8, "q"},
        {"save-as", 80, 8, "Sout.svg"},
};

/* Lines without trailing blanks; to be freed. */
static char *canvas_text(const struct canvas *canvas)
{
	char *text = allocate((size_t)(canvas->width + 1) * (size_t)canvas->height + 1, MB_LEN_MAX),
	     *end = text;
	for (int y = 0; y < canvas->height; y++) {
		for (int x = 0; x < canvas->width; x++) {
			wchar_t character = canvas->cells[y * canvas->width + x].character;
			end += character ? MAX(wctomb(end, character), 0) : 0;
		}
		while (end > text && end[-1] == ' ')
			end--;
		end = stpcpy(end, "\n");
	}
	return text;
}

static void check_golden(const char *name, const struct canvas *canvas)
{
	AUTO_FREE char *path = string_format("%s/tests/golden/%s.screen", getenv("SOURCE"), name);
	AUTO_FREE char *drawn = canvas_text(canvas);
	FILE *file = getenv("UPDATE_GOLDEN") ? fopen(path, "w") : NULL;
	if (file) {
		fputs(drawn, file);
		fclose(file);
	}
	AUTO_FREE char *golden = file_read_text("%s", path);
	if (!golden || strcmp(golden, drawn) != 0)
		fail_msg("%s differs from this:\n%s", path, drawn);
}

static void open_app(struct app *app)
{
	static const char output[] =
	        "step 1\r\n\033[1;31mred\033[0m\ttab\r\n10%\r99%\r\n\033]0;title\aprompt\a> ";
	struct snapshot *snapshot = toy_run();
	app_init(app, (struct scene){.spool = memory_file_create(output, sizeof output - 1)},
	         (struct lens){.half_life_ns = 5 * SECOND}, snapshot);
	app->program_runs = true;
	snapshot_release(snapshot);
}

static void close_app(struct app *app)
{
	close(app->navigator.scene.spool);
	app_deinit(app);
}

static void add_readings(struct snapshot *snapshot)
{
	const struct catalog *catalog = &snapshot->catalog;
	const struct frame *hot = location_innermost(catalog, 0);
	for (uint32_t i = 0; i < catalog->locations.count; i++)
		if (location_innermost(catalog, i)->function == TOY_COLLIDE)
			hot = location_innermost(catalog, i);

	struct reading line = {.line = hot->line,
	                       .kind = READING_ESTIMATE,
	                       .doubtful = true,
	                       .note = "A note.",
	                       .hits = 4e5,
	                       .error = 2e4,
	                       .to_ns = 20 * SECOND};
	struct reading timed = {
	        .name = "main",
	        .kind = READING_EXACT,
	        .timed = true,
	        .hits = 1200,
	        .to_ns = 20 * SECOND,
	        .times = {1199, 1, 6100000, 9000000, 20000000, 4000, {[22] = 1100, 98, 1}}};
	text_copy(line.file, sizeof line.file, catalog->files.items[hot->file]);
	ARRAY_PUSH(snapshot->readings.list, line);
	ARRAY_PUSH(snapshot->readings.list, timed);
	ARRAY_PUSH(snapshot->readings.list, {.where = "plugged", .kind = READING_ABSENT});
	readings_weigh(snapshot);
}

static void press(struct app *app, struct canvas *canvas, int key)
{
	app_key(app, key);
	if (app->request.kind == REQUEST_MARK)
		app_mark_at(app, 20 * SECOND);
	canvas_reset(canvas, canvas->width, canvas->height);
	app_draw(app, canvas);
}

static void draws_as_its_golden_file(void **state)
{
	const struct scenario *scenario = *state;
	struct canvas canvas = {scenario->width, scenario->height,
	                        text_starts_with(scenario->name, "ascii"), NULL};
	struct app app;
	open_app(&app);
	if (text_starts_with(scenario->name, "counts"))
		add_readings(app.latest);
	press(&app, &canvas, KEY_CODE_NONE);
	for (const char *key = scenario->keys; *key; key++)
		press(&app, &canvas,
		      *key == '('   ? KEY_CODE_LEFT
		      : *key == ')' ? KEY_CODE_RIGHT
		                    : *key);
	check_golden(scenario->name, &canvas);
	close_app(&app);
	canvas_deinit(&canvas);
}

TEST(picker_lists_the_busiest_first)
{
	struct picker picker = {0};
	struct canvas canvas = {0};
	ARRAY_PUSH(picker.candidates.processes, {7, 1000, 1, SECOND, 0, string_copy("bash")});
	ARRAY_PUSH(picker.candidates.processes,
	           {8, 1000, 6, SECOND, 1.9, string_copy("./sim --steps 9000")});
	ARRAY_PUSH(picker.candidates.processes,
	           {9, 1000, 2, SECOND, 0.1, string_copy("server \033[2J")});
	canvas_reset(&canvas, 70, 7);
	picker_draw(&picker, &canvas);
	check_golden("picker", &canvas);

	for (const char *key = "/serv\n"; *key; key++)
		assert_int_equal(picker_key(&picker, *key), 0);
	assert_int_equal(picker_key(&picker, '\n'), 9);
	picker_deinit(&picker);
	canvas_deinit(&canvas);
}

TEST(cursor_follows_its_function_when_the_order_changes)
{
	struct canvas canvas = {.width = 80, .height = 24};
	struct app app;
	open_app(&app);
	for (const char *key = "jjjj"; *key; key++)
		press(&app, &canvas, *key);
	const struct view *view = navigator_top(&app.navigator);
	uint32_t function = view_selection(view).function, row = view->list.cursor;
	press(&app, &canvas, '>');
	assert_int_not_equal(view->list.cursor, row);
	assert_int_equal(view_selection(view).function, function);
	close_app(&app);
	canvas_deinit(&canvas);
}

TEST(cursor_stays_with_its_pool_of_threads)
{
	struct snapshot *snapshot = toy_run();
	ARRAY_EACH (thread, snapshot->counts.threads) {
		memcpy(thread->process_name, thread->name, sizeof thread->name);
		thread_label_drop_ids(thread);
	}
	struct canvas canvas = {.width = 80, .height = 20};
	struct app app;
	app_init(&app, (struct scene){.spool = -1}, (struct lens){0}, snapshot);
	press(&app, &canvas, 't');
	press(&app, &canvas, 'G');
	const struct list *list = &navigator_top(&app.navigator)->list;
	assert_int_equal(list->cursor, 2);
	app_update(&app, snapshot);
	app_draw(&app, &canvas);
	assert_int_equal(list->cursor, 2);
	app_deinit(&app);
	snapshot_release(snapshot);
	canvas_deinit(&canvas);
}

TEST(random_keys_at_random_sizes_draw_only_printable_cells)
{
	struct random random = random_seeded(6);
	struct canvas canvas = {0};
	struct app app;
	open_app(&app);
	for (int turn = 0; turn < 6000; turn++) {
		canvas.width = (int)random_between(&random, 1, turn % 50 ? 110 : 301);
		canvas.height = (int)random_between(&random, 1, turn % 50 ? 30 : 101);
		app.mode = turn % 4 ? app.mode : MODE_BROWSING;
		press(&app, &canvas,
		      key_table[random_between(&random, 0, (int64_t)key_count)].keys[0]);
		for (int i = 0; i < canvas.width * canvas.height; i++)
			assert_true(canvas.cells[i].character == 0 ||
			            wcwidth(canvas.cells[i].character) > 0);
	}
	close_app(&app);
	canvas_deinit(&canvas);
}

TEST(no_key_has_two_meanings_and_every_action_has_a_key)
{
	for (const struct binding *binding = key_table; binding < key_table + key_count; binding++)
		for (size_t i = 0; i < LENGTH(binding->keys) && binding->keys[i]; i++)
			assert_int_equal(action_of_key(binding->keys[i]), binding->action);
	for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++)
		assert_int_equal(binding_of(action)->action, action);
}

TEST(manual_names_every_key)
{
	AUTO_FREE char *manual = file_read_text("%s/man/ptop.1", getenv("SOURCE"));
	assert_non_null(manual);
	for (const struct binding *binding = key_table; binding < key_table + key_count;
	     binding++) {
		AUTO_FREE char *entry = string_format(
		        "\n.B \"%s%s\"\n", binding->shown[0] == '-' ? "\\" : "", binding->shown);
		if (!strstr(manual, entry))
			fail_msg("the manual lacks%s", entry);
	}
}

static int build_toy(void **state)
{
	(void)state;
	text_init();
	return system("cp \"$SOURCE\"/tests/golden/sim.* . && cc -nostdlib -static "
	              "-Wl,-Ttext=0x10000,-e,main,--build-id=none sim.s -o sim");
}

int main(void)
{
	struct CMUnitTest tests[LENGTH(scenarios) + 6] = {
	        cmocka_unit_test(picker_lists_the_busiest_first),
	        cmocka_unit_test(cursor_follows_its_function_when_the_order_changes),
	        cmocka_unit_test(cursor_stays_with_its_pool_of_threads),
	        cmocka_unit_test(random_keys_at_random_sizes_draw_only_printable_cells),
	        cmocka_unit_test(no_key_has_two_meanings_and_every_action_has_a_key),
	        cmocka_unit_test(manual_names_every_key),
	};
	for (size_t i = 0; i < LENGTH(scenarios); i++)
		tests[6 + i] = (struct CMUnitTest){.name = scenarios[i].name,
		                                   .test_func = draws_as_its_golden_file,
		                                   .initial_state = (void *)&scenarios[i]};
	return cmocka_run_group_tests(tests, build_toy, NULL);
}
