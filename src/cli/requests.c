#include "ptop/cli/requests.h"

#include "ptop/base/clock.h"
#include "ptop/cli/editor.h"
#include "ptop/cli/signals.h"

#include <signal.h>

#define ENDING_NS SECOND

struct launch *screen_launch(struct screen *screen)
{
	return screen->session && screen->session->launched ? &screen->session->launch : NULL;
}

void screen_suspend(struct screen *screen, bool typed)
{
	terminal_release(screen->terminal);
	if (screen->session)
		session_suspend(screen->session, typed);
	else
		signals_suspend(typed);
}

static void edit(struct screen *screen, const struct request *request)
{
	struct failure why;
	terminal_release(screen->terminal);
	if (!editor_run(screen->settings.terminal, request->path, request->line, &why)) {
		AUTO_FREE char *text = failure_text(&why);
		navigator_say(&screen->app.navigator, STYLE_WARM, "%s.", text);
	}
	signals_discard_typed();
}

static int64_t divide(struct screen *screen)
{
	bool is_now = screen->session && !screen->app.latest->run.ended;
	return is_now ? collector_divide(screen->session->collector)
	              : screen->app.latest->counts.end_ns;
}

static void quit(struct screen *screen, bool ends_program)
{
	struct launch *launch = screen_launch(screen);
	screen->done = true;
	if (!launch)
		return;
	if (ends_program)
		launch_signal(launch, SIGTERM);
	if (launch->stop_signal)
		launch_signal(launch, SIGCONT);

	int64_t deadline_ns = now_ns() + ENDING_NS;
	while (ends_program && launch_await_news(launch, deadline_ns))
		continue;
}

static void toggle_probe(struct screen *screen, const struct request *request)
{
	const struct catalog *catalog = screen->app.navigator.scene.window->catalog;
	const struct selection *subject = &request->subject;
	bool timed = request->kind == REQUEST_TIME;
	AUTO_FREE char *line = subject->file == NONE
	                               ? NULL
	                               : string_format("%s:%u", catalog->files.items[subject->file],
	                                               subject->line);
	struct where where = line ? where_parse(line, timed)
	                          : where_of_function(catalog, subject->function, timed);
	if (request->path[0]) {
		free(where.text);
		where.text = string_copy(request->path);
	}
	sampler_toggle_probe(screen->session->sampler, where);
	divide(screen);
}

void screen_serve(struct screen *screen, const struct request *request)
{
	struct app *app = &screen->app;
	switch (request->kind) {
	case REQUEST_QUIT_ENDING_PROGRAM:
	case REQUEST_QUIT:
		quit(screen, request->kind == REQUEST_QUIT_ENDING_PROGRAM);
		break;
	case REQUEST_RESET:
		app_reset_at(app, divide(screen));
		break;
	case REQUEST_MARK:
		app_mark_at(app, divide(screen));
		break;
	case REQUEST_SAVE:
		saver_request(&screen->saver, app->navigator.scene.window, request->path);
		break;
	case REQUEST_EDIT:
		edit(screen, request);
		break;
	case REQUEST_WALL_TIME:
		sampler_sample_waits(screen->session->sampler);
		app_start_wall_at(app, divide(screen));
		break;
	case REQUEST_NEXT_BACKEND:
		sampler_switch_backend(screen->session->sampler);
		navigator_say(&app->navigator, STYLE_PLAIN,
		              "Trying the next backend; the header shows which one runs, and ? why "
		              "others cannot.");
		break;
	case REQUEST_COUNT:
	case REQUEST_TIME:
		toggle_probe(screen, request);
		break;
	case REQUEST_INTERRUPT_PROGRAM:
		launch_interrupt(screen_launch(screen));
		break;
	case REQUEST_SUSPEND:
		screen_suspend(screen, true);
		break;
	case REQUEST_REDRAW:
		terminal_forget_screen(screen->terminal);
		break;
	case REQUEST_NOTHING:
		break;
	}
}
