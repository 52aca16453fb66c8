#include "ptop/base/shelter.h"

#include "ptop/base/memory.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_SIZE (2 * MIB)

static void (*last_rites)(void);

struct lodger {
	void (*run)(void *);
	void *context;
	pid_t parent;
};

static void on_ending(int number)
{
	if (gettid() != getpid()) { /* only the first thread is anybody's tracer */
		tgkill(getpid(), getpid(), SIGTERM);
		for (;;)
			pause();
	}
	last_rites();
	_exit(128 + number);
}

static int lodge(void *context)
{
	static const int endings[] = {SIGTERM, SIGSEGV, SIGABRT, SIGFPE, SIGILL, SIGXCPU};
	const struct lodger *lodger = context;
	struct sigaction action = {.sa_handler = on_ending};
	sigset_t unblocked;
	sigemptyset(&unblocked);
	for (size_t i = 0; i < LENGTH(endings); i++)
		sigaddset(&unblocked, endings[i]);
	action.sa_mask = unblocked;
	for (size_t i = 0; i < LENGTH(endings); i++)
		sigaction(endings[i], &action, NULL);

	/* Out of reach of signals for ptop's job, or for its name. */
	setsid();
	prctl(PR_SET_NAME, "probe-tracer");
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	pthread_sigmask(SIG_UNBLOCK, &unblocked, NULL);
	if (getppid() == lodger->parent)
		lodger->run(lodger->context);
	pthread_sigmask(SIG_BLOCK, &unblocked, NULL);
	last_rites();
	return 0;
}

/* As after vfork, the child borrows the sleeping thread's stack and thread-local storage. */
void shelter_run(void (*run)(void *), void *context, void (*rescue)(void))
{
	_Alignas(16) char stack[STACK_SIZE];
	struct lodger lodger = {run, context, getpid()};
	last_rites = rescue;
	pid_t child = clone(lodge, stack + sizeof stack,
	                    CLONE_VM | CLONE_FILES | CLONE_FS | CLONE_VFORK, &lodger);
	int status = -1;
	if (child > 0)
		waitpid(child, &status, __WALL);
	if (status == 0)
		return;
	fputs(child > 0 ? "ptop: its tracing process has died\n"
	                : "ptop: cannot start a process; raise ulimit -u\n",
	      stderr);
	abort();
}
