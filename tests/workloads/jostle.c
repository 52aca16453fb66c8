/* Threads that share one CPU, and nap for a moment between pieces of work, so that each spends most
 * of its time waiting for that CPU after a nap. The truth is in wall time. */
#define _GNU_SOURCE
#include "workload.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#define THREADS 5

static int64_t end_ns;
static _Atomic int64_t napping_ns, working_ns;

NOINLINE void nap(void)
{
	usleep(20);
	KEEP_FRAME();
}

NOINLINE void work(void)
{
	BURN(300000);
}

static void *jostle(void *unused)
{
	/* So that a thread that wakes does not preempt another. */
	sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
	for (int64_t start; (start = now_ns()) < end_ns;) {
		nap();
		int64_t woken = now_ns();
		work();
		napping_ns += woken - start;
		working_ns += now_ns() - woken;
	}
	return unused;
}

int main(int argc, char **argv)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET((size_t)sched_getcpu(), &one);
	sched_setaffinity(0, sizeof one, &one);

	pthread_t threads[THREADS - 1];
	end_ns = deadline_ns(argc, argv);
	for (int i = 0; i < THREADS - 1; i++)
		pthread_create(&threads[i], NULL, jostle, NULL);
	jostle(NULL);
	for (int i = 0; i < THREADS - 1; i++)
		pthread_join(threads[i], NULL);
	print_truth("nap", napping_ns, napping_ns + working_ns);
	print_truth("work", working_ns, napping_ns + working_ns);
}
