#include "ptop/cli/signals.h"

#include "ptop/base/file.h"
#include "ptop/base/memory.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

static struct {
	volatile sig_atomic_t armed;
	int terminal;
	struct termios modes;
	char text[256];
} rescue;

static void unblock_and_raise(int signal)
{
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, signal);
	raise(signal);
	pthread_sigmask(SIG_UNBLOCK, &only, NULL);
	pthread_sigmask(SIG_BLOCK, &only, NULL);
}

static void on_crash(int number, siginfo_t *info, void *context)
{
	(void)context;
	/* A mapped binary has been cut short, by a rebuild in place. Zeroes cost only names. */
	size_t page_size = (size_t)getpagesize();
	void *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
	if (number == SIGBUS && info->si_code == BUS_ADRERR &&
	    mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
	         -1, 0) != MAP_FAILED)
		return;

	if (rescue.armed) {
		file_write_all(rescue.terminal, rescue.text, strlen(rescue.text));
		tcsetattr(rescue.terminal, TCSANOW, &rescue.modes);
	}
	signal(number, SIG_DFL);
	unblock_and_raise(number);
}

void signals_on_crash(int terminal, const struct termios *modes, const char *text)
{
	rescue.armed = false;
	if (!text)
		return;
	rescue.terminal = terminal;
	rescue.modes = *modes;
	snprintf(rescue.text, sizeof rescue.text, "%s", text);
	rescue.armed = true;
}

int signals_open(void)
{
	static const int fatal[] = {SIGSEGV, SIGBUS,  SIGABRT, SIGFPE,  SIGILL, SIGSYS,
	                            SIGTRAP, SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2};
	static const int awaited[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
	struct sigaction old;
	for (size_t i = 0; i < LENGTH(fatal); i++)
		sigaction(fatal[i],
		          &(struct sigaction){.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO},
		          NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);

	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < LENGTH(awaited); i++)
		if (awaited[i] != SIGHUP ||
		    (sigaction(SIGHUP, NULL, &old) == 0 && old.sa_handler != SIG_IGN)) /* nohup */
			sigaddset(&set, awaited[i]);
	int descriptor = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	sigaddset(&set, SIGCHLD); /* the tracer reads it */
	sigprocmask(SIG_BLOCK, &set, NULL);
	return descriptor;
}

int signals_read(int descriptor, bool *from_terminal)
{
	struct signalfd_siginfo info;
	if (read(descriptor, &info, sizeof info) != sizeof info)
		return 0;
	if (from_terminal)
		*from_terminal = info.ssi_code == SI_KERNEL;
	return (int)info.ssi_signo;
}

void signals_discard_typed(void)
{
	sigset_t typed;
	sigemptyset(&typed);
	sigaddset(&typed, SIGINT);
	sigaddset(&typed, SIGQUIT);
	sigaddset(&typed, SIGTSTP);
	while (sigtimedwait(&typed, NULL, &(struct timespec){0}) > 0)
		continue;
}

void signals_suspend(bool typed)
{
	signal(SIGTSTP, SIG_DFL); /* curses installs a handler, which would stop ptop twice */
	if (typed)
		kill(0, SIGTSTP);
	unblock_and_raise(SIGTSTP);
}

void signals_die_of(int number)
{
	prctl(PR_SET_DUMPABLE, 0); /* a core file would be the program's, not ptop's */
	signal(number, SIG_DFL);
	unblock_and_raise(number);
	_exit(128 + number);
}
