#include "ptop/cli/screen.h"

#include "ptop/base/clock.h"
#include "ptop/base/file.h"
#include "ptop/cli/requests.h"
#include "ptop/cli/signals.h"
#include "ptop/ui/picker.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define HOLD_STILL_NS (1200 * MILLISECOND) /* after a key that moves the cursor */
#define LONGEST_HOLD_NS (5 * SECOND)
#define OUTPUT_REFRESH_NS (60 * MILLISECOND)
#define FIRST_LISTING_NS (150 * MILLISECOND)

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
		if (ends_ptop(signals_read(signals, NULL)) ||
		    sources[0].revents & (POLLHUP | POLLERR))
			pid = -1;
		for (int key; !pid && (key = terminal_key(terminal));)
			pid = picker_key(&picker, key);
	}
	picker_deinit(&picker);
	close_terminal(terminal);
	return MAX(pid, 0);
}

/* The bytes go as they came; only an Esc by itself is ptop's. */
static void relay_typing(struct screen *screen)
{
	char bytes[4 * KIB];
	ssize_t size = read(screen->settings.terminal, bytes, sizeof bytes);
	if (size == 1 && bytes[0] == KEY_CODE_ESCAPE)
		screen->app.mode = MODE_BROWSING;
	else if (size > 0)
		launch_type(screen_launch(screen), bytes, (size_t)size);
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
		screen_serve(screen, &screen->app.request);
		if (screen->session && !screen->done && screen->app.mode != MODE_ASKING_TO_QUIT)
			collector_want_detail(screen->session->collector);
	}
}

static void read_signal(struct screen *screen)
{
	int signal = signals_read(screen->signals, NULL);
	if (signal == SIGTSTP)
		screen_suspend(screen, false);
	if (signal == SIGWINCH && screen_launch(screen))
		launch_copy_size(screen_launch(screen), screen->settings.terminal);
	screen->signal = ends_ptop(signal) ? signal : screen->signal;
}

static void show_news(struct screen *screen, struct launch *launch)
{
	struct app *app = &screen->app;
	if (launch->stop_signal == SIGTSTP)
		screen_suspend(screen, true);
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
	struct launch *launch = screen_launch(screen);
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
			launch_retry_typing(launch);
		if (sources[1].revents)
			read_signal(screen);
		if (launch && launch_await_news(launch, 0))
			show_news(screen, launch);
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
	                 .spool = screen_launch(screen) ? screen_launch(screen)->spool : -1,
	         },
	         lens, first);
	screen->app.is_file = !screen->session;
	screen->app.half_life_ns = options->half_life_ns;
	screen->app.program_runs = screen_launch(screen);
	screen->saver.source_maps = options->source_maps.words.items;
	if (baseline)
		navigator_push(&screen->app.navigator, diff_view_create());
	if (screen->session && (baseline || options_probe_count(options)))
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
