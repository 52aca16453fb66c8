/* A pool of parked threads, whose size is the second argument. For the first half of the time the
 * main thread works, and then a thread from the pool. */
#include "workload.h"
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static sem_t turn, done;
static int64_t span_ns, early_ns, late_ns;

#define WORK(total_ns, until_ns)                                                                   \
	int64_t start = thread_cpu_ns();                                                           \
	for (int64_t end = now_ns() + (until_ns); now_ns() < end;)                                 \
		BURN(100000);                                                                      \
	(total_ns) += thread_cpu_ns() - start

NOINLINE void early(void)
{
	WORK(early_ns, span_ns);
}

NOINLINE void late(void)
{
	WORK(late_ns, span_ns);
}

static void *member(void *unused)
{
	sem_wait(&turn);
	late();
	sem_post(&done);
	pause();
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
	span_ns = (deadline_ns(argc, argv) - now_ns()) / 2;
	for (int i = argc > 2 ? atoi(argv[2]) : 1000; i > 0; i--)
		if (pthread_create(&thread, &small, member, NULL) != 0)
			return 1;
	early();
	sem_post(&turn);
	sem_wait(&done);
	print_truth("early", early_ns, early_ns + late_ns);
	print_truth("late", late_ns, early_ns + late_ns);
}
