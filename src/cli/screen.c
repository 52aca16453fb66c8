#include "ptop/cli/screen.h"

#include "ptop/base/clock.h"
#include "ptop/base/file.h"
#include "ptop/cli/editor.h"
#include "ptop/cli/saver.h"
#include "ptop/cli/signals.h"
#include "ptop/ui/app.h"
#include "ptop/ui/picker.h"
#include "ptop/ui/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define HOLD_STILL_NS (1200 * MILLISECOND) /* after a key that moves the cursor */
#define LONGEST_HOLD_NS (5 * SECOND)
#define OUTPUT_REFRESH_NS (60 * MILLISECOND)
#define ENDING_NS SECOND
#define FIRST_LISTING_NS (150 * MILLISECOND)

struct screen {
	struct screen_settings settings;
	struct terminal *terminal;
	int signals;
	struct session *session; /* NULL for a file */
	struct app app;
	struct saver saver;
	struct snapshot *waiting; /* not shown yet, so that rows hold still */
	int64_t hold_until_ns, updated_ns;
	bool done;
	int signal;
};

int screen_find_terminal(const struct options *options)
{
	if (options->batch || (!options->command && !isatty(STDOUT_FILENO)))
		return -1;
	int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
	if (terminal < 0)
		return -1;
	bool in_front = tcgetpgrp(terminal) == getpgrp();
	if (in_front && terminal_is_capable(terminal))
		return terminal;
	if (in_front)
		fputs("ptop: TERM names no terminal that can show the screen, so this is a batch "
		      "run\n",
		      stderr);
	close(terminal);
	return -1;
}

static struct terminal *open_terminal(struct screen_settings settings)
{
	struct termios modes;
	tcgetattr(settings.terminal, &modes);
	struct terminal *terminal =
	        terminal_open(settings.terminal, settings.utf8, settings.options->mouse);
	signals_on_crash(settings.terminal, &modes, terminal_leaving_text(terminal));
	return terminal;
}

static void close_terminal(struct terminal *terminal)
{
	terminal_close(terminal);
	signals_on_crash(-1, NULL, NULL);
}

static bool ends_ptop(int signal)
{
	return signal && signal != SIGWINCH && signal != SIGTSTP;
}

pid_t screen_pick_process(struct screen_settings settings)
{
	AUTO_CLOSE int signals = signals_open();
	struct terminal *terminal = open_terminal(settings);
	struct picker picker = {0};
	struct pollfd sources[] = {{settings.terminal, POLLIN, 0}, {signals, POLLIN, 0}};
	pid_t pid = 0;
	for (int64_t next_ns = 0; !pid;) {
		if (now_ns() >= next_ns) {
			next_ns = now_ns() +
			          (next_ns ? settings.options->delay_ns : FIRST_LISTING_NS);
			candidates_refresh(&picker.candidates);
		}
		picker_draw(&picker, terminal_begin(terminal));
		terminal_show(terminal);
		poll_until(sources, LENGTH(sources), next_ns);
		bool from_terminal;
		if (ends_ptop(signals_read(signals, &from_terminal)) ||
		    sources[0].revents & (POLLHUP | POLLERR))
			pid = -1;
		for (int key; !pid && (key = terminal_key(terminal));)
			pid = picker_key(&picker, key);
	}
	picker_deinit(&picker);
	close_terminal(terminal);
	return MAX(pid, 0);
}

static struct launch *launch_of(struct screen *screen)
{
	return screen->session && screen->session->launched ? &screen->session->launch : NULL;
}

static void suspend(struct screen *screen, bool typed)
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
	if (!editor_run(screen->settings.terminal, request->path, request->line, &why))
		navigator_say(&screen->app.navigator, STYLE_WARM, "%s; %s.", why.message,
		              why.remedy);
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
	struct launch *launch = launch_of(screen);
	screen->done = true;
	if (!launch)
		return;
	if (ends_program)
		launch_signal(launch, SIGTERM);
	if (launch->stop_signal)
		launch_signal(launch, SIGCONT);

	struct pollfd news = {launch->channel, POLLIN, 0};
	for (int64_t deadline_ns = now_ns() + ENDING_NS;
	     ends_program && !launch->ended && poll_until(&news, 1, deadline_ns) > 0;)
		launch_read_news(launch);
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

static void serve(struct screen *screen, const struct request *request)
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
		launch_interrupt(launch_of(screen));
		break;
	case REQUEST_SUSPEND:
		suspend(screen, true);
		break;
	case REQUEST_REDRAW:
		terminal_forget_screen(screen->terminal);
		break;
	case REQUEST_NOTHING:
		break;
	}
}

/* The bytes go as they came; only an Esc by itself is ptop's. */
static void relay_typing(struct screen *screen)
{
	char bytes[4 * KIB];
	ssize_t size = read(screen->settings.terminal, bytes, sizeof bytes);
	if (size == 1 && bytes[0] == KEY_CODE_ESCAPE)
		screen->app.mode = MODE_BROWSING;
	else if (size > 0)
		launch_type(launch_of(screen), bytes, (size_t)size);
}

static void read_keys(struct screen *screen)
{
	if (screen->app.mode == MODE_TYPING) {
		relay_typing(screen);
		return;
	}
	for (int key; !screen->done && screen->app.mode != MODE_TYPING &&
	              (key = terminal_key(screen->terminal));) {
		bool moved = app_key(&screen->app, key);
		screen->hold_until_ns =
		        moved ? MIN(now_ns() + HOLD_STILL_NS, screen->updated_ns + LONGEST_HOLD_NS)
		              : 0;
		serve(screen, &screen->app.request);
		if (screen->session && !screen->done && screen->app.mode != MODE_ASKING_TO_QUIT)
			collector_want_detail(screen->session->collector);
	}
}

static void read_signal(struct screen *screen)
{
	bool from_terminal;
	int signal = signals_read(screen->signals, &from_terminal);
	if (signal == SIGTSTP)
		suspend(screen, false);
	if (signal == SIGWINCH && launch_of(screen))
		launch_copy_size(launch_of(screen), screen->settings.terminal);
	screen->signal = ends_ptop(signal) ? signal : screen->signal;
}

static void read_news(struct screen *screen, struct launch *launch)
{
	struct app *app = &screen->app;
	launch_read_news(launch);
	if (launch->stop_signal == SIGTSTP)
		suspend(screen, true);
	snprintf(app->ending, sizeof app->ending, "%s", launch->stop_signal ? "stopped" : "");
	if (!launch->ended)
		return;

	app->program_runs = false;
	screen->done |= app->mode == MODE_ASKING_TO_QUIT;
	app->mode = app->mode == MODE_TYPING ? MODE_BROWSING : app->mode;
	if (WIFSIGNALED(launch->status))
		snprintf(app->ending, sizeof app->ending, "signal %d", WTERMSIG(launch->status));
	else
		snprintf(app->ending, sizeof app->ending, "exit %d", WEXITSTATUS(launch->status));
}

static void adopt_snapshots(struct screen *screen)
{
	struct snapshot *newest =
	        screen->session ? collector_take(screen->session->collector) : NULL;
	if (newest) {
		snapshot_release(screen->waiting);
		screen->waiting = newest;
	}
	if (screen->waiting && now_ns() >= screen->hold_until_ns) {
		app_update(&screen->app, screen->waiting);
		snapshot_release(screen->waiting);
		screen->waiting = NULL;
		screen->updated_ns = now_ns();
	}
	saver_work(&screen->saver, screen->app.latest, &screen->app.navigator);
}

static int64_t next_wake_ns(const struct screen *screen)
{
	if (navigator_top(&screen->app.navigator)->class->shows_output && screen->app.program_runs)
		return now_ns() + OUTPUT_REFRESH_NS;
	return screen->waiting ? screen->hold_until_ns : NEVER;
}

static void run(struct screen *screen)
{
	struct launch *launch = launch_of(screen);
	while (!screen->done && !screen->signal) {
		adopt_snapshots(screen);
		app_draw(&screen->app, terminal_begin(screen->terminal));
		terminal_show(screen->terminal);

		struct pollfd sources[] = {
		        {screen->settings.terminal, POLLIN, 0},
		        {screen->signals, POLLIN, 0},
		        {launch && !launch->ended ? launch->channel : -1, POLLIN, 0},
		        {screen->session ? collector_bell(screen->session->collector) : -1, POLLIN,
		         0},
		        {launch ? launch_typing_descriptor(launch) : -1, POLLOUT, 0},
		};
		poll_until(sources, LENGTH(sources), next_wake_ns(screen));
		if (sources[0].revents & (POLLHUP | POLLERR))
			screen->signal = SIGHUP;
		else if (sources[0].revents)
			read_keys(screen);
		if (launch && sources[4].revents)
			launch_type(launch, NULL, 0);
		if (sources[1].revents)
			read_signal(screen);
		if (launch && !launch->ended && poll(&sources[2], 1, 0) > 0)
			read_news(screen, launch);
	}
}

/* A save that was asked for is never dropped by leaving. */
static void finish_saving(struct screen *screen)
{
	screen->hold_until_ns = 0;
	while (screen->session && saver_is_waiting(&screen->saver)) {
		collector_want_detail(screen->session->collector);
		poll_until(&(struct pollfd){collector_bell(screen->session->collector), POLLIN, 0},
		           1, now_ns() + SECOND / 10);
		adopt_snapshots(screen);
	}
	saver_work(&screen->saver, screen->app.latest, &screen->app.navigator);
}

static int show(struct screen *screen, struct snapshot *first, struct lens lens)
{
	const struct options *options = screen->settings.options;
	struct snapshot *baseline = screen->settings.baseline;
	app_init(&screen->app,
	         (struct scene){
	                 .baseline =
	                         baseline ? window_create(baseline,
	                                                  (struct lens){.wall = baseline->run.wall})
	                                  : NULL,
	                 .source_maps = options->source_maps.words.items,
	                 .debug_directories = options->debug_directories.words.items,
	                 .images = screen->session ? &screen->session->images : NULL,
	                 .spool = launch_of(screen) ? launch_of(screen)->spool : -1,
	         },
	         lens, first);
	screen->app.is_file = !screen->session;
	screen->app.half_life_ns = options->half_life_ns;
	screen->app.program_runs = launch_of(screen);
	screen->saver.source_maps = options->source_maps.words.items;
	if (baseline)
		navigator_push(&screen->app.navigator, diff_view_create());
	if (screen->session &&
	    (baseline || options->counted.words.count || options->timed.words.count))
		collector_want_detail(screen->session->collector);

	screen->terminal = open_terminal(screen->settings);
	run(screen);
	close_terminal(screen->terminal);
	finish_saving(screen);
	saver_report(&screen->saver, stderr);
	saver_deinit(&screen->saver);
	snapshot_release(screen->waiting);
	app_deinit(&screen->app);
	return screen->signal;
}

int screen_show_session(struct screen_settings settings, struct session *session)
{
	struct screen screen = {
	        .settings = settings, .signals = session->signals, .session = session};
	struct snapshot *blank = snapshot_create();
	sampler_describe(session->sampler, &blank->run);
	blank->run.ended = false;
	snprintf(blank->run.command, sizeof blank->run.command, "%s", session->command);
	int signal = show(&screen, blank,
	                  (struct lens){.half_life_ns = settings.options->half_life_ns,
	                                .wall = settings.options->wall});
	snapshot_release(blank);
	return signal;
}

int screen_show_file(struct screen_settings settings, struct snapshot *snapshot)
{
	AUTO_CLOSE int signals = signals_open();
	struct screen screen = {.settings = settings, .signals = signals};
	return show(&screen, snapshot, (struct lens){.wall = snapshot->run.wall});
}
