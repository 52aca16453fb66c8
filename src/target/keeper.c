#include "ptop/target/keeper.h"

#include "ptop/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define CHUNK (64 * KIB)
#define LONGEST_QUERY 16
#define LEAVE_SCREEN "\033[0m\033[?1000l\033[?1049l\033[?25h"

struct keeper {
	struct keeper_setup setup;
	pid_t program;
	struct termios modes;
	uint64_t spooled, dropped;
	uint64_t first_kept;
	int stop_signal;
	bool ended, relaying, flushed;
};

static void tell(const struct keeper *keeper, enum news_kind kind, int value)
{
	send(keeper->setup.channel, &(struct news){kind, value}, sizeof(struct news),
	     MSG_NOSIGNAL | MSG_DONTWAIT);
}

static _Noreturn void become_program(const struct keeper_setup *setup, const sigset_t *mask,
                                     sighandler_t on_child)
{
	/* Yama admits only ancestors, and the process that traces for ptop may be its child. */
	prctl(PR_SET_PTRACER, (unsigned long)setup->profiler);
	if (setup->pty_slave >= 0) {
		setpgid(0, 0);
		tcsetpgrp(setup->pty_slave, getpid());
		for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
			if (isatty(standard))
				dup2(setup->pty_slave, standard);
	}
	signal(SIGCHLD, on_child);
	sigprocmask(SIG_SETMASK, mask, NULL);

	char go;
	if (read(setup->gate, &go, 1) == 1) {
		execvp(setup->arguments[0], setup->arguments);
		int error = errno;
		file_write_all(setup->gate, &error, sizeof error);
	}
	_exit(127);
}

/* Holding ptop's other descriptors would keep the pipes that they lead to from ever closing. */
static void close_other_descriptors(const struct keeper_setup *setup)
{
	const int kept[] = {setup->channel, setup->terminal, setup->pty_master, setup->pty_slave,
	                    setup->spool};
	int highest = 0;
	for (size_t i = 0; i < LENGTH(kept); i++)
		highest = MAX(highest, kept[i]);
	for (int descriptor = 0; descriptor < highest; descriptor++) {
		bool is_kept = false;
		for (size_t i = 0; i < LENGTH(kept); i++)
			is_kept |= kept[i] == descriptor;
		if (!is_kept)
			close(descriptor);
	}
	closefrom(highest + 1);
}

static void spool_bytes(struct keeper *keeper, const char *bytes, size_t size)
{
	ssize_t written = pwrite(keeper->setup.spool, bytes, size, (off_t)keeper->spooled);
	keeper->spooled += (uint64_t)MAX(written, 0);
	keeper->dropped += size - (size_t)MAX(written, 0);
	if (keeper->spooled - keeper->first_kept > SPOOL_LIMIT) {
		keeper->first_kept += 16 * MIB;
		fallocate(keeper->setup.spool, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
		          (off_t)keeper->first_kept);
	}
}

/* Returns how many bytes there were: 0 when none is waiting, -1 when nobody holds the pty. */
static ssize_t take_output(struct keeper *keeper)
{
	char bytes[CHUNK];
	ssize_t size = read(keeper->setup.pty_master, bytes, sizeof bytes);
	if (size <= 0)
		return size < 0 && errno == EAGAIN ? 0 : -1;
	if (keeper->relaying)
		file_write_all(keeper->setup.terminal, bytes, (size_t)size);
	else
		spool_bytes(keeper, bytes, (size_t)size);
	return size;
}

/* The length of a request for the terminal's status or identity at this point, or 0. */
static size_t query_length(const char *bytes)
{
	if (bytes[0] != '\033' || bytes[1] != '[')
		return 0;
	size_t length = 2 + strspn(bytes + 2, "0123456789;?>=");
	return (bytes[length] == 'n' || bytes[length] == 'c') && length < LONGEST_QUERY ? length + 1
	                                                                                : 0;
}

/* Queries are left out: their answers would now be typed at the user's shell. */
static void replay(const struct keeper_setup *setup, off_t at)
{
	char bytes[CHUNK + LONGEST_QUERY + 1];
	for (ssize_t size; (size = pread(setup->spool, bytes, sizeof bytes - 1, at)) > 0;) {
		size_t taken = 0, kept = 0;
		bytes[size] = '\0';
		while (taken < MIN((size_t)size, CHUNK)) {
			size_t skipped = query_length(bytes + taken);
			if (!skipped)
				bytes[kept++] = bytes[taken];
			taken += MAX(skipped, 1);
		}
		file_write_all(setup->terminal, bytes, kept);
		at += (off_t)taken;
	}
}

static void begin_relay(struct keeper *keeper)
{
	const struct keeper_setup *setup = &keeper->setup;
	char word;
	bool orderly = read(setup->channel, &word, 1) == 1;
	keeper->relaying = true;
	if (setup->terminal < 0)
		return;
	if (!orderly && keeper->stop_signal == SIGTSTP)
		kill(-keeper->program, SIGCONT); /* no fg can reach it now */
	if (!orderly) {
		tcsetattr(setup->terminal, TCSANOW, &keeper->modes);
		file_write_all(setup->terminal, LEAVE_SCREEN, strlen(LEAVE_SCREEN));
	}
	if (keeper->first_kept)
		dprintf(setup->terminal,
		        "ptop: the first %lu MiB of output were not kept; redirect it to a "
		        "file\r\n",
		        keeper->first_kept / MIB);

	replay(setup, (off_t)keeper->first_kept);
	if (keeper->dropped)
		dprintf(setup->terminal,
		        "\r\nptop: %lu bytes of output were lost to a full disk; set TMPDIR\r\n",
		        keeper->dropped);
	close(setup->spool);
}

/* The program is left a zombie, so that ptop can still read its clocks. */
static void reap(struct keeper *keeper)
{
	siginfo_t info = {0};
	if (waitid(P_PID, (id_t)keeper->program, &info, WSTOPPED | WCONTINUED | WNOHANG) == 0 &&
	    info.si_pid) {
		keeper->stop_signal = info.si_code == CLD_STOPPED ? info.si_status : 0;
		tell(keeper, NEWS_STOPPED, keeper->stop_signal);
	}
	while (!keeper->ended &&
	       (info.si_pid = 0, waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0) &&
	       info.si_pid) {
		keeper->ended = info.si_pid == keeper->program;
		if (keeper->ended)
			tell(keeper, NEWS_ENDED,
			     info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0)
			                                : info.si_status);
		else
			waitpid(info.si_pid, NULL, 0);
	}
}

static void flush(struct keeper *keeper)
{
	waitpid(keeper->program, NULL, 0);
	close_pointee(&keeper->setup.pty_slave);
	for (int chunks = 0; chunks < 64 && take_output(keeper) > 0; chunks++)
		continue;
	keeper->flushed = true;
	tell(keeper, NEWS_FLUSHED, 0);
	signal(SIGCHLD, SIG_IGN);
}

/* Ends once the program has, and no child of it still writes to the pty. */
static void keep(struct keeper *keeper, int signals)
{
	for (;;) {
		reap(keeper);
		if (keeper->ended && keeper->relaying && !keeper->flushed)
			flush(keeper);
		if (keeper->flushed && keeper->setup.pty_master < 0)
			return;

		struct pollfd sources[] = {
		        {keeper->setup.pty_master, POLLIN, 0},
		        {keeper->relaying ? -1 : keeper->setup.channel, POLLIN, 0},
		        {signals, POLLIN, 0}};
		struct signalfd_siginfo notice;
		poll(sources, LENGTH(sources), -1);
		if (sources[0].revents && take_output(keeper) < 0 && keeper->flushed)
			return;
		if (sources[1].revents)
			begin_relay(keeper);
		if (sources[2].revents && read(signals, &notice, sizeof notice) < 0)
			return;
	}
}

void keeper_run(struct keeper_setup setup)
{
	struct keeper keeper = {.setup = setup};
	sigset_t all, original, child;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &original);
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
	if (setup.terminal >= 0) {
		tcgetattr(setup.terminal, &keeper.modes);
		setsid();
		ioctl(setup.pty_slave, TIOCSCTTY, 0);
	}
	prctl(PR_SET_CHILD_SUBREAPER, 1);

	keeper.program = fork();
	if (keeper.program == 0)
		become_program(&setup, &original, on_child);
	tell(&keeper, keeper.program < 0 ? NEWS_FAILED : NEWS_FORKED,
	     keeper.program < 0 ? errno : keeper.program);
	if (keeper.program > 0) {
		prctl(PR_SET_NAME, "ptop-keeper");
		close_other_descriptors(&setup);
		sigemptyset(&child);
		sigaddset(&child, SIGCHLD);
		keep(&keeper, signalfd(-1, &child, 0));
	}
	_exit(0);
}
