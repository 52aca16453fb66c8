#include "ptop/base/file.h"
#include "ptop/base/text.h"
#include "ptop/cli/batch.h"
#include "ptop/cli/outputs.h"
#include "ptop/cli/signals.h"

#include <sys/wait.h>

static int refuse(const struct failure *why, int status)
{
	print_failure(stderr, why);
	return W_EXITCODE(status, 0);
}

static int profile_target(const struct options *options)
{
	struct failure why;
	struct session session;
	int status = session_start(&session, options, -1, 0, &why);
	if (status) {
		session_deinit(&session);
		return refuse(&why, status);
	}
	batch_run(&session);
	struct snapshot *snapshot = session_finish(&session, true);
	struct window *window = window_create(snapshot, (struct lens){.wall = options->wall});
	struct report report = {window, options->source_maps.words.items};
	bool written = options->outputs.words.count
	                       ? outputs_write(options, &report, stderr)
	                       : outputs_write_report(options, &report,
	                                              session.launched ? stderr : stdout);
	if (session.launched)
		session_await_program(&session);
	status = written ? session.launch.status : W_EXITCODE(EXIT_PTOP_FAILED, 0);
	window_destroy(window);
	snapshot_release(snapshot);
	session_deinit(&session);
	return status;
}

int main(int count, char **arguments)
{
	text_init();
	struct options options;
	struct failure why;
	int status = 0;
	if (!options_parse(&options, count, arguments, &why) || !outputs_check(&options, &why))
		status = refuse(&why, EXIT_PTOP_FAILED);
	else if (options.help)
		options_print_help(stdout);
	else if (options.version)
		puts("ptop " PACKAGE_VERSION);
	else
		status = profile_target(&options);
	options_deinit(&options);
	if (WIFSIGNALED(status))
		signals_die_of(WTERMSIG(status));
	return WEXITSTATUS(status);
}
