/* Two long-lived threads, and a stream of threads that each live about 0.2 ms. */
#include "workload.h"
#include <pthread.h>
#include <stdatomic.h>

static _Atomic int64_t heavy_ns, light_ns, brief_ns;
static int64_t end;

NOINLINE void heavy(void)
{
	BURN(600000);
}
NOINLINE void light(void)
{
	BURN(200000);
}
NOINLINE void brief(void)
{
	BURN(200000);
}

static void timed(void (*work)(void), _Atomic int64_t *total)
{
	int64_t start = thread_cpu_ns();
	work();
	*total += thread_cpu_ns() - start;
}

static void *worker(void *unused)
{
	while (now_ns() < end) {
		timed(heavy, &heavy_ns);
		timed(light, &light_ns);
	}
	return unused;
}

static void *one_shot(void *unused)
{
	timed(brief, &brief_ns);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t workers[2], thread;
	end = deadline_ns(argc, argv);
	for (int i = 0; i < 2; i++)
		if (pthread_create(&workers[i], NULL, worker, NULL) != 0)
			return 1;
	while (now_ns() < end) {
		if (pthread_create(&thread, NULL, one_shot, NULL) != 0)
			return 1;
		pthread_join(thread, NULL);
	}
	for (int i = 0; i < 2; i++)
		pthread_join(workers[i], NULL);
	int64_t all = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	print_truth("heavy", heavy_ns, all);
	print_truth("light", light_ns, all);
	print_truth("brief", brief_ns, all);
}
