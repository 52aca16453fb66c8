/* One thread that works and waits, beside a pool of threads that are parked for good.
 * The second argument is the size of the pool. The truth is the working thread's wall time. */
#include "workload.h"
#include <pthread.h>
#include <unistd.h>

static _Atomic int parked;

static void *park(void *unused)
{
	parked++;
	pause();
	return unused;
}

NOINLINE static void work(void)
{
	BURN(3000000);
}

NOINLINE static void rest(void)
{
	nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 65536);
	int wanted = argc > 2 ? atoi(argv[2]) : 1000;
	for (int i = 0; i < wanted; i++) {
		pthread_t thread;
		if (pthread_create(&thread, &small, park, NULL) != 0)
			return 1;
	}
	while (parked < wanted)
		usleep(1000);
	puts("ready");
	fflush(stdout);

	int64_t working = 0, resting = 0;
	for (int64_t end = deadline_ns(argc, argv), t0; (t0 = now_ns()) < end;) {
		work();
		int64_t t1 = now_ns();
		rest();
		working += t1 - t0, resting += now_ns() - t1;
	}
	print_truth("work", working, working + resting);
	print_truth("rest", resting, working + resting);
}
