/* relay SECONDS THREADS DEPTH: threads that take turns to work, that many frames down, so that one
 * core is busy whatever their number. With a depth of 0 they only sleep. */
#include "workload.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#define MOST_THREADS 4096

static sem_t turns[MOST_THREADS];
static long thread_count, depth;

NOINLINE void descend(long levels)
{
	volatile char frame[48];
	frame[0] = 0;
	if (levels > 1)
		descend(levels - 1);
	else
		for (int64_t end = now_ns() + 20000000; now_ns() < end;)
			for (int i = 0; i < 1000; i++)
				frame[0]++;
	frame[1] = frame[0];
}

static void *take_turns(void *context)
{
	for (sem_t *turn = context;;) {
		if (sem_wait(turn) < 0)
			continue;
		descend(depth);
		sem_post(&turns[(turn - turns + 1) % thread_count]);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	thread_count = strtol(argv[2], NULL, 10) % MOST_THREADS;
	depth = strtol(argv[3], NULL, 10);
	for (long i = 0; i < thread_count; i++) {
		sem_init(&turns[i], 0, 0);
		pthread_create(&(pthread_t){0}, NULL, take_turns, &turns[i]);
	}
	if (depth)
		sem_post(turns);
	sleep((unsigned)strtoul(argv[1], NULL, 10));
}
