#include "ptop/ui/app.h"

#include "ptop/ui/commands.h"

#include <stdio.h>
#include <string.h>

void app_init(struct app *app, struct scene scene, struct lens lens, struct snapshot *first)
{
	*app = (struct app){.navigator = {.scene = scene, .lens = lens},
	                    .latest = snapshot_hold(first),
	                    .half_life_ns = lens.half_life_ns};
	navigator_push(&app->navigator, functions_view_create());
	app_show(app, first);
}

void app_deinit(struct app *app)
{
	struct navigator *navigator = &app->navigator;
	while (navigator->views.count)
		navigator_pop(navigator);
	ARRAY_FREE(navigator->views);
	window_destroy(navigator->scene.window);
	window_destroy(navigator->scene.baseline);
	source_deinit(&navigator->scene.source);
	snapshot_release(app->latest);
}

static void replace_window(struct window **window, struct snapshot *snapshot, struct lens lens)
{
	snapshot_hold(snapshot); /* the old window may be its only holder */
	window_destroy(*window);
	*window = window_create(snapshot, lens);
	snapshot_release(snapshot);
}

void app_show(struct app *app, struct snapshot *snapshot)
{
	struct navigator *navigator = &app->navigator;
	struct scene *scene = &navigator->scene;
	struct lens shown = navigator->lens;
	shown.wall &= !shown.to_ns || shown.to_ns > app->wall_since_ns;
	if (shown.wall)
		shown.from_ns = MAX(shown.from_ns, app->wall_since_ns);
	replace_window(&scene->window, snapshot, shown);
	if (scene->baseline && navigator->lens_turned) {
		struct lens lens = scene->baseline->lens;
		lens.taming = shown.taming;
		if (scene->marked_ns) { /* another run's threads have other numbers */
			lens.scope = shown.scope;
			lens.thread = shown.thread;
		}
		replace_window(&scene->baseline, scene->baseline->snapshot, lens);
	}
	navigator->lens_turned = false;
	ARRAY_EACH (view, navigator->views)
		(*view)->fresh = false;
}

/* A snapshot that is being held gains the inlined calls and lines that were read after it. */
static void gain_detail(struct window **window, const struct snapshot *latest)
{
	if ((*window)->snapshot->detailed || !latest->detailed)
		return;
	struct snapshot *renamed = snapshot_rename((*window)->snapshot, latest);
	replace_window(window, renamed, (*window)->lens);
	snapshot_release(renamed);
}

void app_update(struct app *app, struct snapshot *snapshot)
{
	struct scene *scene = &app->navigator.scene;
	if (snapshot->run.ended && !app->latest->run.ended && !app->frozen)
		app->navigator.lens.half_life_ns = 0;
	snapshot_hold(snapshot);
	snapshot_release(app->latest);
	app->latest = snapshot;

	if (scene->baseline && scene->marked_ns)
		gain_detail(&scene->baseline, snapshot);
	if (!app->frozen) {
		app_show(app, snapshot);
	} else if (!scene->window->snapshot->detailed && snapshot->detailed) {
		gain_detail(&scene->window, snapshot);
		app_show(app, scene->window->snapshot);
	}
}

void app_reset_at(struct app *app, int64_t time_ns)
{
	if (app->reset_count == UNDO_DEPTH)
		memmove(app->resets_ns, app->resets_ns + 1,
		        --app->reset_count * sizeof *app->resets_ns);
	app->resets_ns[app->reset_count++] = time_ns;
	app->frozen = false;
	commands_show_since_reset(app);
	app_show(app, app->latest);
	navigator_say(&app->navigator, STYLE_PLAIN, "Reset; u undoes it.");
}

void app_start_wall_at(struct app *app, int64_t time_ns)
{
	app->wall_since_ns = MAX(time_ns, 1);
	app->frozen = false;
	app_show(app, app->latest);
}

void app_mark_at(struct app *app, int64_t time_ns)
{
	struct scene *scene = &app->navigator.scene;
	replace_window(&scene->baseline, scene->window->snapshot, scene->window->lens);
	scene->marked_ns = scene->window->lens.to_ns ? scene->window->lens.to_ns : MAX(time_ns, 1);
	navigator_top(&app->navigator)->fresh = false;
	navigator_say(&app->navigator, STYLE_PLAIN,
	              "Marked as the baseline; d shows what changes.");
}

static void edit_filter(struct app *app, int key)
{
	struct view *view = navigator_top(&app->navigator);
	enum prompt_result result = prompt_key(&app->prompt, key);
	snprintf(view->pattern, sizeof view->pattern, "%.*s", (int)sizeof view->pattern - 1,
	         result == PROMPT_CANCELLED ? "" : app->prompt.text);
	view->fresh = false;
	if (result == PROMPT_OPEN)
		return;
	app->mode = MODE_BROWSING;
	if (!view->pattern[0])
		return;
	if (view->class->searches)
		commands_run(app, ACTION_NEXT_MATCH);
	else
		view_select_named(view, &app->navigator.scene, view->pattern);
}

static void edit_name(struct app *app, int key)
{
	enum prompt_result result = prompt_key(&app->prompt, key);
	if (result == PROMPT_OPEN)
		return;
	app->mode = MODE_BROWSING;
	if (result == PROMPT_ACCEPTED && app->prompt.text[0]) {
		app->request.kind = REQUEST_SAVE;
		snprintf(app->request.path, sizeof app->request.path, "%s", app->prompt.text);
	}
}

static void answer_quit(struct app *app, int key)
{
	app->mode = MODE_BROWSING;
	if (key == 'e' || key == 'y' || key == KEY_CODE_CTRL_C)
		app->request.kind = REQUEST_QUIT_ENDING_PROGRAM;
	else if (key == 'l' || key == 'n')
		app->request.kind = REQUEST_QUIT;
	else if (key != KEY_CODE_ESCAPE)
		app->mode = MODE_ASKING_TO_QUIT;
}

bool app_key(struct app *app, int key)
{
	struct navigator *navigator = &app->navigator;
	enum action action = app->mode == MODE_BROWSING ? action_of_key(key) : ACTION_NONE;
	app->request.kind = REQUEST_NOTHING;
	navigator->status[0] = '\0';

	if (app->mode == MODE_FILTERING)
		edit_filter(app, key);
	else if (app->mode == MODE_NAMING)
		edit_name(app, key);
	else if (app->mode == MODE_ASKING_TO_QUIT)
		answer_quit(app, key);
	else if (key >= KEY_CODE_CLICK)
		list_click(&navigator_top(navigator)->list, key - KEY_CODE_CLICK);
	else
		commands_run(app, action);

	if (navigator->lens_turned)
		app_show(app, navigator->scene.window->snapshot);
	return action >= ACTION_UP && action <= ACTION_LAST;
}
