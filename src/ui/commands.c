#include "ptop/ui/commands.h"

#include "ptop/ui/readings_pane.h"

#include <stdio.h>
#include <string.h>

static struct view *top(struct app *app)
{
	return navigator_top(&app->navigator);
}

static void say(struct app *app, const char *text)
{
	navigator_say(&app->navigator, STYLE_PLAIN, "%s", text);
}

static struct lens *turn_lens(struct app *app)
{
	app->navigator.lens_turned = true;
	return &app->navigator.lens;
}

static bool is_sampling(struct app *app)
{
	if (app->latest->run.ended)
		say(app, app->is_file ? "This is a saved profile: nothing is being sampled."
		                      : "Sampling has ended.");
	return !app->latest->run.ended;
}

static void quit(struct app *app, enum action action)
{
	(void)action;
	if (app->program_runs)
		app->mode = MODE_ASKING_TO_QUIT;
	else
		app->request.kind = REQUEST_QUIT;
}

static void go_back(struct app *app, enum action action)
{
	struct view *view = top(app);
	if (action == ACTION_BACK && view->pattern[0]) {
		view->pattern[0] = '\0';
		view->fresh = false;
	} else if (app->navigator.views.count > 1) {
		navigator_pop(&app->navigator);
	} else if (action == ACTION_LEAVE) {
		quit(app, action);
	} else if (app->navigator.lens.to_ns) {
		commands_show_since_reset(app);
	} else {
		turn_lens(app)->scope = SCOPE_ALL;
	}
}

static void open_selection(struct app *app, enum action action)
{
	struct view *view = top(app);
	struct selection selection = view_selection(view);
	if (selection.function == NONE && selection.file == NONE)
		return;

	bool is_own_row = !view->class->name && selection.function == view->subject.function;
	if (action == ACTION_ASSEMBLY && selection.function != NONE)
		navigator_push(&app->navigator, assembly_view_create(selection));
	else if (action == ACTION_SOURCE || selection.file != NONE || is_own_row)
		navigator_push(&app->navigator, source_view_create(selection));
	else
		navigator_push(&app->navigator, function_view_create(selection.function));
}

static void edit(struct app *app, enum action action)
{
	(void)action;
	struct scene *scene = &app->navigator.scene;
	struct selection line = view_selection(top(app));
	if (line.file == NONE && line.function != NONE)
		line = scene_hottest_line(scene, line.function, NULL);
	if (line.file == NONE && line.function != NONE) {
		const struct function *function =
		        &scene->window->catalog->functions.items[line.function];
		line = (struct selection){line.function, function->file, function->line};
	}

	const struct source *source = line.file == NONE ? NULL : scene_source(scene, line.file);
	if (!source) {
		say(app, "The selection has no source line to edit.");
	} else if (source->error) {
		navigator_say(&app->navigator, STYLE_WARM, "Cannot read %s: %s.", source->path,
		              strerror(source->error));
	} else {
		app->request = (struct request){.kind = REQUEST_EDIT, .line = line.line};
		snprintf(app->request.path, sizeof app->request.path, "%s", source->path);
	}
}

static struct view *create_main_view(struct app *app, enum action action)
{
	switch (action) {
	case ACTION_THREADS:
		return threads_view_create();
	case ACTION_TREE:
	case ACTION_CALLERS:
		return tree_view_create(view_selection(top(app)), action == ACTION_CALLERS);
	case ACTION_FLAME:
		return flame_view_create();
	case ACTION_HISTORY:
		return history_view_create();
	case ACTION_DIFF:
		return diff_view_create();
	case ACTION_HELP:
		return help_view_create();
	default:
		return output_view_create();
	}
}

/* Its key again closes a view. Help and output go on top; the others replace one another. */
static void show_main_view(struct app *app, enum action action)
{
	struct navigator *navigator = &app->navigator;
	if (action == ACTION_DIFF && !navigator->scene.baseline) {
		say(app, "There is no baseline yet: m marks one, and --baseline FILE loads one.");
		return;
	}
	if (action == ACTION_OUTPUT && navigator->scene.spool < 0) {
		say(app, "ptop sees the output only of a program that it has started.");
		return;
	}

	struct view *view = create_main_view(app, action);
	if (view->class == top(app)->class) {
		view_destroy(view);
		navigator_pop(navigator);
		return;
	}
	if (action != ACTION_HELP && action != ACTION_OUTPUT)
		navigator_home(navigator);
	navigator_push(navigator, view);
}

static void type_into_program(struct app *app, enum action action)
{
	(void)action;
	if (!app->program_runs) {
		say(app, "There is no running program that ptop started.");
		return;
	}
	if (!top(app)->class->shows_output)
		navigator_push(&app->navigator, output_view_create());
	app->mode = MODE_TYPING;
}

static void begin_prompt(struct app *app, enum action action)
{
	app->mode = action == ACTION_FILTER ? MODE_FILTERING : MODE_NAMING;
	app->prompt.text[0] = '\0';
}

static void next_match(struct app *app, enum action action)
{
	(void)action;
	struct view *view = top(app);
	if (!view->pattern[0] || !view->class->searches)
		say(app, "/ starts a search in source, assembly, output and the flame graph.");
	else if (!list_search(&view->list, view->pattern))
		navigator_say(&app->navigator, STYLE_WARM, "Nothing matches %s.", view->pattern);
}

static void change_rows(struct app *app, enum action action)
{
	struct scene *scene = &app->navigator.scene;
	if (action == ACTION_INLINE_ROWS)
		scene->inline_rows = !scene->inline_rows;
	else
		scene->sort = (scene->sort + (action == ACTION_SORT_RIGHT ? 1 : SORT_COUNT - 1)) %
		              SORT_COUNT;
	app->navigator.views.items[0]->fresh = false;
	if (app->navigator.views.count > 1)
		say(app, "That changes the function list, which Esc leads back to.");
}

static void tame(struct app *app, enum action action)
{
	struct taming *taming = &turn_lens(app)->taming;
	taming->merge_templates ^= action == ACTION_MERGE_TEMPLATES;
	taming->fold_libraries ^= action == ACTION_FOLD_LIBRARIES;
	if (action == ACTION_GROUP)
		taming->grouping = (taming->grouping + 1) % (GROUP_FILES + 1);
	while (action != ACTION_FOLD_LIBRARIES && !top(app)->class->is_main)
		navigator_pop(&app->navigator); /* its function may be one no more */
}

static void freeze(struct app *app, enum action action)
{
	(void)action;
	if (!app->frozen && !is_sampling(app))
		return;
	app->frozen = !app->frozen;
	if (app->frozen)
		return;
	if (app->latest->run.ended)
		app->navigator.lens.half_life_ns = 0;
	app_show(app, app->latest);
}

void commands_show_since_reset(struct app *app)
{
	struct lens *lens = turn_lens(app);
	if (lens->to_ns && !app->latest->run.ended)
		lens->half_life_ns = app->half_life_ns;
	lens->from_ns = app->reset_count ? app->resets_ns[app->reset_count - 1] : 0;
	lens->to_ns = 0;
}

static void undo_reset(struct app *app, enum action action)
{
	(void)action;
	say(app, app->reset_count ? "Reset undone." : "There is no reset to undo.");
	if (app->reset_count) {
		app->reset_count--;
		commands_show_since_reset(app);
	}
}

static void toggle_decay(struct app *app, enum action action)
{
	(void)action;
	if (app->navigator.lens.to_ns)
		commands_show_since_reset(app);
	else if (app->latest->run.saved.half_life_ns)
		say(app, "This profile was saved decayed; w before s saves the whole run.");
	else if (app->half_life_ns)
		turn_lens(app)->half_life_ns =
		        app->navigator.lens.half_life_ns ? 0 : app->half_life_ns;
	else
		say(app, "--half-life is 0, so there is only the whole run.");
}

/* Waiting is sampled only from the first time it is asked for, so wall time starts there. */
static void toggle_wall(struct app *app, enum action action)
{
	(void)action;
	if (app->latest->run.unit[0]) {
		say(app, "This profile counts something else than time; wall time takes a run "
		         "without -e.");
		return;
	}
	if (!app->navigator.lens.wall && !app->latest->run.wall && !app->wall_since_ns) {
		if (app->latest->run.ended) {
			say(app, "Waiting was not sampled in this run; --wall samples it from the "
			         "start.");
			return;
		}
		app->request.kind = REQUEST_WALL_TIME;
	}
	turn_lens(app)->wall ^= true;
}

static void request(struct app *app, enum action action)
{
	static const enum request_kind kinds[] = {
	        [ACTION_RESET] = REQUEST_RESET,          [ACTION_MARK] = REQUEST_MARK,
	        [ACTION_BACKEND] = REQUEST_NEXT_BACKEND, [ACTION_SAVE] = REQUEST_SAVE,
	        [ACTION_SUSPEND] = REQUEST_SUSPEND,      [ACTION_REDRAW] = REQUEST_REDRAW,
	};
	if (action == ACTION_MARK && app->navigator.scene.window->sum.weight <= 0)
		say(app, "An empty window cannot be a baseline.");
	else if (action == ACTION_BACKEND && app->latest->run.unit[0])
		say(app, "Only the perf backend samples events.");
	else if ((action != ACTION_RESET && action != ACTION_BACKEND) || is_sampling(app))
		app->request = (struct request){.kind = kinds[action]};
}

static bool can_be_probed(struct app *app, struct selection subject)
{
	const struct window *window = app->navigator.scene.window;
	enum module_kind kind = subject.function == NONE
	                                ? MODULE_KIND_NONE
	                                : function_module(window->catalog, subject.function)->kind;
	if (window->lens.taming.grouping == GROUP_FUNCTIONS &&
	    (subject.file != NONE || kind == MODULE_KIND_PROGRAM || kind == MODULE_KIND_LIBRARY))
		return true;
	say(app, "Select a function or a line of the program or of a library; kernel and JIT code "
	         "cannot be counted.");
	return false;
}

static void toggle_probe(struct app *app, enum action action)
{
	struct selection subject = view_selection(top(app));
	bool timed = action == ACTION_TIME_CALLS;
	if (timed)
		subject.file = NONE;
	if (!is_sampling(app) || !can_be_probed(app, subject))
		return;

	const struct reading *reading =
	        readings_find(app->latest, app->navigator.scene.window->catalog, subject);
	if (!reading && app->latest->readings.list.count == MAX_READINGS) {
		say(app, "No more can be counted at once; x on a counted row stops that one.");
		return;
	}
	app->request = (struct request){timed ? REQUEST_TIME : REQUEST_COUNT, .subject = subject};
	snprintf(app->request.path, sizeof app->request.path, "%s", reading ? reading->where : "");
	say(app, reading && reading->timed == timed ? "Stopped."
	         : timed                            ? "Timing its calls; X again stops."
	                                            : "Counting its hits; x again stops.");
}

static void interrupt(struct app *app, enum action action)
{
	(void)action;
	app->request.kind = app->program_runs ? REQUEST_INTERRUPT_PROGRAM : REQUEST_QUIT;
	say(app, "Ctrl-C went to the program; Q quits ptop.");
}

static void (*const commands[ACTION_COUNT])(struct app *, enum action) = {
        [ACTION_OPEN] = open_selection,     [ACTION_SOURCE] = open_selection,
        [ACTION_ASSEMBLY] = open_selection, [ACTION_BACK] = go_back,
        [ACTION_LEAVE] = go_back,           [ACTION_EDIT] = edit,
        [ACTION_THREADS] = show_main_view,  [ACTION_TREE] = show_main_view,
        [ACTION_CALLERS] = show_main_view,  [ACTION_FLAME] = show_main_view,
        [ACTION_HISTORY] = show_main_view,  [ACTION_DIFF] = show_main_view,
        [ACTION_OUTPUT] = show_main_view,   [ACTION_HELP] = show_main_view,
        [ACTION_TYPE] = type_into_program,  [ACTION_FILTER] = begin_prompt,
        [ACTION_SAVE_AS] = begin_prompt,    [ACTION_NEXT_MATCH] = next_match,
        [ACTION_SORT_LEFT] = change_rows,   [ACTION_SORT_RIGHT] = change_rows,
        [ACTION_INLINE_ROWS] = change_rows, [ACTION_MERGE_TEMPLATES] = tame,
        [ACTION_FOLD_LIBRARIES] = tame,     [ACTION_GROUP] = tame,
        [ACTION_FREEZE] = freeze,           [ACTION_UNDO] = undo_reset,
        [ACTION_WHOLE_RUN] = toggle_decay,  [ACTION_WALL] = toggle_wall,
        [ACTION_RESET] = request,           [ACTION_MARK] = request,
        [ACTION_BACKEND] = request,         [ACTION_SAVE] = request,
        [ACTION_SUSPEND] = request,         [ACTION_REDRAW] = request,
        [ACTION_INTERRUPT] = interrupt,     [ACTION_QUIT] = quit,
        [ACTION_COUNT_HITS] = toggle_probe, [ACTION_TIME_CALLS] = toggle_probe,
};

void commands_run(struct app *app, enum action action)
{
	struct view *view = top(app);
	view_freshen(view, &app->navigator.scene);
	if ((view->class->handle && view->class->handle(view, action, &app->navigator)) ||
	    list_handle(&view->list, action))
		return;
	if (action == ACTION_LEFT || action == ACTION_RIGHT)
		commands_run(app, action == ACTION_LEFT ? ACTION_BACK : ACTION_OPEN);
	else if (commands[action])
		commands[action](app, action);
}
