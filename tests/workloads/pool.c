/* A pool of parked threads, whose size is the second argument. A third of the time each goes to
 * the main thread, to one thread from the pool, and to the main thread again once the pool has
 * ended. Then it waits to be ended. */
#include "workload.h"
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static sem_t turn, done;
static int64_t span_ns;
static _Atomic int woken;

#define WORK()                                                                                     \
	for (int64_t end = now_ns() + span_ns; now_ns() < end;)                                    \
	BURN(100000)

NOINLINE void before(void)
{
	WORK();
}

NOINLINE void in_pool(void)
{
	WORK();
}

NOINLINE void after(void)
{
	WORK();
}

static void *member(void *unused)
{
	sem_wait(&turn);
	if (woken++ == 0) {
		in_pool();
		sem_post(&done);
	}
	sem_post(&turn);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_attr_t small;
	pthread_t thread;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 131072);
	sem_init(&turn, 0, 0);
	sem_init(&done, 0, 0);
	span_ns = (deadline_ns(argc, argv) - now_ns()) / 3;
	for (int i = argc > 2 ? atoi(argv[2]) : 1000; i > 0; i--)
		if (pthread_create(&thread, &small, member, NULL) != 0)
			return 1;
	before();
	sem_post(&turn);
	sem_wait(&done);
	after();
	pause();
}
