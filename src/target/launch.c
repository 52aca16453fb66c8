#include "ptop/target/launch.h"

#include "ptop/base/clock.h"
#include "ptop/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool open_pty(struct keeper_setup *setup, struct failure *why)
{
	struct termios modes;
	struct winsize size = {0};
	tcgetattr(setup->terminal, &modes);
	ioctl(setup->terminal, TIOCGWINSZ, &size);
	if (openpty(&setup->pty_master, &setup->pty_slave, NULL, &modes, &size) < 0) {
		fail(why, errno, "cannot make a terminal for the program");
		return suggest(why, "use --batch");
	}
	fcntl(setup->pty_master, F_SETFD, FD_CLOEXEC);
	fcntl(setup->pty_master, F_SETFL, O_NONBLOCK);
	fcntl(setup->pty_slave, F_SETFD, FD_CLOEXEC);

	const char *directory = getenv("TMPDIR");
	AUTO_FREE char *path =
	        string_format("%s/ptop-XXXXXX", directory && *directory ? directory : "/tmp");
	setup->spool = mkostemp(path, O_CLOEXEC);
	if (setup->spool < 0) {
		fail(why, errno, "cannot make %s, to hold the program's output", path);
		return suggest(why, "set TMPDIR to a writable directory, or use --batch");
	}
	unlink(path);
	return true;
}

bool launch_prepare(struct launch *launch, char *const *arguments, int terminal,
                    struct failure *why)
{
	struct keeper_setup setup = {.arguments = arguments,
	                             .profiler = getpid(),
	                             .terminal = terminal,
	                             .pty_master = -1,
	                             .pty_slave = -1,
	                             .spool = -1};
	int channel[2], gate[2];
	if (terminal >= 0 && !open_pty(&setup, why))
		return false;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel) < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
		return fail(why, errno, "cannot start %s", arguments[0]);

	setup.channel = channel[1];
	setup.gate = gate[1];
	*launch = (struct launch){.keeper = fork(),
	                          .channel = channel[0],
	                          .gate = gate[0],
	                          .pty_master = setup.pty_master,
	                          .spool = setup.spool};
	if (launch->keeper == 0) {
		close(launch->channel);
		close(launch->gate);
		keeper_run(setup);
	}
	struct news news = {NEWS_FAILED, errno};
	close(setup.channel);
	close(setup.gate);
	close_pointee(&setup.pty_slave);
	if (read(launch->channel, &news, sizeof news) < 0 || news.kind != NEWS_FORKED)
		return fail(why, news.value, "cannot start %s", arguments[0]);
	launch->pid = news.value;
	return true;
}

static const char *exec_remedy(int error, const char *name)
{
	if (error == ENOENT && access(name, F_OK) == 0)
		return strchr(name, '/')
		               ? "the file is there, so check its #! line (CRLF line ends break "
		                 "it) or its dynamic linker"
		               : "it is in this directory but not on PATH: write ./ before it";
	if (error == ENOENT)
		return "check the name and PATH";
	return "it must be a program or script that you may execute (chmod +x)";
}

bool launch_exec(struct launch *launch, const char *name, struct failure *why)
{
	int error = 0;
	send(launch->gate, "", 1, MSG_NOSIGNAL);
	if (read(launch->gate, &error, sizeof error) <= 0)
		return true;
	fail(why, error, "cannot run %s", name);
	return suggest(why, "%s", exec_remedy(error, name));
}

void launch_cancel(struct launch *launch)
{
	shutdown(launch->gate, SHUT_WR);
	launch_signal(launch, SIGKILL);
	launch_leave_screen(launch);
	while (!launch->flushed)
		launch_read_news(launch);
}

void launch_read_news(struct launch *launch)
{
	struct news news;
	if (read(launch->channel, &news, sizeof news) != sizeof news) {
		launch->status =
		        launch->ended ? launch->status : SIGKILL; /* the keeper was killed */
		launch->ended = launch->flushed = true;
	} else if (news.kind == NEWS_ENDED) {
		launch->ended = true;
		launch->status = news.value;
	} else if (news.kind == NEWS_STOPPED) { /* or continued */
		launch->stop_signal = news.value;
	} else if (news.kind == NEWS_FLUSHED) {
		launch->flushed = true;
	}
}

bool launch_await_news(struct launch *launch, int64_t deadline_ns)
{
	struct pollfd news = {launch->channel, POLLIN, 0};
	if (launch->ended || poll_until(&news, 1, deadline_ns) <= 0)
		return false;
	launch_read_news(launch);
	return true;
}

void launch_signal(const struct launch *launch, int signal)
{
	if (!launch->ended)
		kill(launch->pty_master >= 0 ? -launch->pid : launch->pid, signal);
}

void launch_type(struct launch *launch, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		ARRAY_PUSH(launch->typed, bytes[i]);
	launch_retry_typing(launch);
}

void launch_retry_typing(struct launch *launch)
{
	ssize_t written = launch->typed.count ? write(launch->pty_master, launch->typed.items,
	                                              launch->typed.count)
	                                      : 0;
	if (written > 0) {
		launch->typed.count -= (uint32_t)written;
		memmove(launch->typed.items, launch->typed.items + written, launch->typed.count);
	}
}

int launch_typing_descriptor(const struct launch *launch)
{
	return launch->typed.count && !launch->ended ? launch->pty_master : -1;
}

void launch_interrupt(struct launch *launch)
{
	if (launch->typed.count)
		launch_signal(launch, SIGINT); /* the key would wait behind unread input */
	else
		launch_type(launch, "\003", 1);
	launch->typed.count = 0;
}

void launch_copy_size(const struct launch *launch, int terminal)
{
	struct winsize size;
	if (ioctl(terminal, TIOCGWINSZ, &size) == 0)
		ioctl(launch->pty_master, TIOCSWINSZ, &size);
}

void launch_leave_screen(const struct launch *launch)
{
	send(launch->channel, "", 1, MSG_NOSIGNAL);
}

void launch_close(struct launch *launch)
{
	close(launch->channel);
	close(launch->gate);
	close_pointee(&launch->pty_master);
	close_pointee(&launch->spool);
	ARRAY_FREE(launch->typed);
	waitpid(launch->keeper, NULL, WNOHANG);
}
