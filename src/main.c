#include "ptop/base/file.h"
#include "ptop/base/text.h"
#include "ptop/cli/batch.h"
#include "ptop/cli/gate.h"
#include "ptop/cli/messages.h"
#include "ptop/cli/outputs.h"
#include "ptop/cli/relay.h"
#include "ptop/cli/screen.h"
#include "ptop/cli/signals.h"
#include "ptop/format/open.h"

#include <string.h>
#include <sys/wait.h>

#define EXIT_GREW 1

/* The functions here return a status as wait gives it, so that ptop can end as a program did. */
static int refuse(const struct failure *why, int code)
{
	print_failure(stderr, why);
	return W_EXITCODE(code, 0);
}

static bool passes_gate(const struct screen_settings *settings, const struct window *window,
                        FILE *stream)
{
	struct window *baseline = window_create(
	        settings->baseline, (struct lens){.wall = settings->baseline->run.wall});
	bool passes = gate_compare(baseline, window, settings->options->max_growth, stream);
	window_destroy(baseline);
	return passes;
}

/* The whole run goes to -o, and in batch mode to a report or a comparison. */
static int conclude(const struct screen_settings *settings, struct snapshot *snapshot, bool wall,
                    FILE *stream)
{
	const struct options *options = settings->options;
	struct window *window = window_create(snapshot, (struct lens){.wall = wall});
	struct report report = {window, options->source_maps.words.items};
	bool batch = settings->terminal < 0;
	bool has_outputs = options_have_outputs(options);

	int code = outputs_write(options, &report, stderr) ? 0 : EXIT_PTOP_FAILED;
	if (batch && settings->baseline) {
		if (!passes_gate(settings, window, has_outputs ? stderr : stream) && !code)
			code = EXIT_GREW;
	} else if (batch && !has_outputs && !outputs_write_report(options, &report, stream)) {
		code = EXIT_PTOP_FAILED;
	}
	window_destroy(window);
	return W_EXITCODE(code, 0);
}

static void run_on_screen(struct screen_settings settings, struct session *session)
{
	int signal = screen_show_session(settings, session);
	if (!session->launched || session->launch.ended)
		return;
	if (signal) {
		launch_signal(&session->launch, signal);
		return;
	}
	fprintf(stderr, "ptop: waiting for process %d to end; it has the terminal now\n",
	        session->launch.pid);
	/* Outputs are of the whole run, so sampling goes on. */
	if (options_have_outputs(settings.options))
		relay_until_end(session);
}

static int run_session(struct screen_settings settings, struct session *session)
{
	const struct options *options = settings.options;
	if (settings.terminal < 0)
		batch_run(session);
	else
		run_on_screen(settings, session);

	/* The program's last words come before ptop's, unless it is still running. */
	struct snapshot *snapshot =
	        session_finish(session, settings.terminal < 0 || options_have_outputs(options));
	if (session->launched && session->launch.ended && !session->launch.flushed)
		relay_until_end(session);
	int status =
	        conclude(&settings, snapshot, options->wall, session->launched ? stderr : stdout);
	snapshot_release(snapshot);
	if (session->launched && !session->launch.flushed)
		relay_until_end(session);
	return session->launch.status && status != W_EXITCODE(EXIT_PTOP_FAILED, 0)
	               ? session->launch.status
	               : status;
}

/* Said before the run, which may be long, rather than after it. */
static bool suits_baseline(const struct screen_settings *settings, struct failure *why)
{
	const struct event *event = &settings->options->event;
	const char *unit = settings->baseline ? settings->baseline->run.unit : event->name;
	if (strcmp(unit, event->name) == 0)
		return true;
	fail(why, 0, "the baseline counts %s, and this run would count %s", *unit ? unit : "time",
	     event_is_time(event) ? "time" : event->name);
	return suggest(why, "record both with the same -e, or both without it");
}

static int profile_target(struct screen_settings settings)
{
	const struct options *options = settings.options;
	struct failure why;
	pid_t picked = 0;
	if (!suits_baseline(&settings, &why))
		return refuse(&why, EXIT_PTOP_FAILED);
	if (!options->command && !options->processes && !options->thread) {
		fail(&why, 0, "nothing to profile");
		suggest(&why, "give -p PID, -- COMMAND or a saved profile; see ptop --help");
		if (settings.terminal < 0)
			return refuse(&why, EXIT_PTOP_FAILED);
		picked = screen_pick_process(settings);
		if (!picked)
			return 0;
	}

	struct session session;
	int code = session_start(&session, options, settings.terminal, picked, &why);
	int status = code ? refuse(&why, code) : run_session(settings, &session);
	session_deinit(&session);
	return status;
}

static bool open_files(struct opened *opened, char *const *files, const struct options *options,
                       struct failure *why)
{
	return profile_open(opened, files, options->sample_type,
	                    options->debug_directories.words.items, why);
}

static int open_profile(struct screen_settings settings)
{
	struct opened opened;
	struct failure why;
	if (!open_files(&opened, settings.options->files, settings.options, &why))
		return refuse(&why, EXIT_PTOP_FAILED);
	if (settings.terminal >= 0)
		screen_show_file(settings, opened.snapshot);
	int status = conclude(&settings, opened.snapshot, opened.snapshot->run.wall, stdout);
	profile_close(&opened);
	return status;
}

static int run(const struct options *options, bool utf8)
{
	struct failure why;
	struct opened baseline = {0};
	if (!outputs_check(options, &why) ||
	    (options->baseline &&
	     !open_files(&baseline, (char *[]){(char *)options->baseline, NULL}, options, &why)))
		return refuse(&why, EXIT_PTOP_FAILED);

	AUTO_CLOSE int terminal = screen_find_terminal(options);
	struct screen_settings settings = {options, terminal, utf8, baseline.snapshot};
	int status = options->files ? open_profile(settings) : profile_target(settings);
	profile_close(&baseline);
	return status;
}

int main(int count, char **arguments)
{
	bool utf8 = text_init();
	struct options options;
	struct failure why;
	int status = 0;
	if (!options_parse(&options, count, arguments, &why))
		status = refuse(&why, EXIT_PTOP_FAILED);
	else if (options.help)
		options_print_help(stdout);
	else if (options.version)
		puts("ptop " PACKAGE_VERSION);
	else
		status = run(&options, utf8);
	options_deinit(&options);
	if (WIFSIGNALED(status))
		signals_die_of(WTERMSIG(status));
	return WEXITSTATUS(status);
}
