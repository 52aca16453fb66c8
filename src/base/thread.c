#include "ptop/base/thread.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

pthread_t thread_start(void *(*run)(void *), void *context)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, run, context) != 0) {
		fputs("ptop: cannot start a thread; raise ulimit -u\n", stderr);
		abort();
	}
	return thread;
}

struct errand {
	void (*run)(void *);
	void *context;
	pid_t tid;
};

static void *run_errand(void *context)
{
	struct errand *errand = context;
	errand->tid = gettid();
	errand->run(errand->context);
	return NULL;
}

void thread_run_to_end(void (*run)(void *), void *context)
{
	struct errand errand = {run, context, 0};
	pthread_join(thread_start(run_errand, &errand), NULL);
	/* A join returns before the thread has let go of its tracees. */
	while (tgkill(getpid(), errand.tid, 0) == 0)
		usleep(50);
}
