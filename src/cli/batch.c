#include "ptop/cli/batch.h"

#include "ptop/cli/signals.h"

#include <poll.h>
#include <signal.h>

/* Returns whether to go on. Ctrl-C reaches a launched program too, which decides for itself. */
static bool handle_signal(struct session *session)
{
	bool from_terminal = false;
	int signal = signals_read(session->signals, &from_terminal);
	if (signal == SIGTSTP)
		session_suspend(session, false);
	if (!signal || signal == SIGTSTP || signal == SIGWINCH)
		return true;
	if (session->launched && !from_terminal)
		launch_signal(&session->launch, signal);
	return session->launched && from_terminal && signal != SIGHUP;
}

void batch_run(struct session *session)
{
	struct pollfd sources[] = {
	        {sampler_ended_bell(session->sampler), POLLIN, 0},
	        {session->signals, POLLIN, 0},
	        {session->launched ? session->launch.channel : -1, POLLIN, 0},
	};
	do {
		poll(sources, LENGTH(sources), -1);
		if (sources[2].revents)
			launch_read_news(&session->launch);
	} while (!sources[0].revents && !session->launch.ended && handle_signal(session));
}
