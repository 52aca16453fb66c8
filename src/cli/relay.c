#include "ptop/cli/relay.h"

#include "ptop/cli/signals.h"

#include <poll.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

/* While ptop relays, the program's pty does the echoing and turns keys into signals. */
static void set_relay_modes(int terminal, const struct termios *original, bool relaying)
{
	struct termios modes = *original;
	if (relaying)
		cfmakeraw(&modes);
	tcsetattr(terminal, TCSADRAIN, &modes);
	signals_on_crash(terminal, original, relaying ? "" : NULL);
}

static int relay_input(struct session *session)
{
	char bytes[4 * KIB];
	ssize_t size = read(session->terminal, bytes, sizeof bytes);
	if (size > 0)
		launch_type(&session->launch, bytes, (size_t)size);
	return size > 0 ? session->terminal : -1;
}

void relay_until_end(struct session *session)
{
	struct launch *launch = &session->launch;
	struct termios modes = {0};
	int relayed = !launch->ended && tcgetattr(session->terminal, &modes) == 0
	                      ? session->terminal
	                      : -1;
	struct pollfd sources[] = {{launch->channel, POLLIN, 0},
	                           {session->signals, POLLIN, 0},
	                           {relayed, POLLIN, 0},
	                           {-1, POLLOUT, 0}};
	set_relay_modes(relayed, &modes, true);
	launch_leave_screen(launch);

	while (!launch->flushed) {
		sources[3].fd = launch_typing_descriptor(launch);
		poll(sources, LENGTH(sources), -1);
		launch_retry_typing(launch);
		bool from_terminal = false;
		int signal = signals_read(session->signals, &from_terminal);
		if (sources[0].revents)
			launch_read_news(launch);
		if (sources[2].revents)
			sources[2].fd = relay_input(session);

		if (signal == SIGTSTP || (relayed >= 0 && launch->stop_signal == SIGTSTP)) {
			set_relay_modes(relayed, &modes, false);
			session_suspend(session, signal != SIGTSTP);
			set_relay_modes(relayed, &modes, true);
		} else if (signal == SIGWINCH) {
			launch_copy_size(launch, session->terminal);
		} else if (signal && (launch->pty_master >= 0 || !from_terminal)) {
			launch_signal(launch, signal);
		}
	}
	set_relay_modes(relayed, &modes, false);
}
