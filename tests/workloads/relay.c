/* relay SECONDS THREADS DEPTH [TURN_US [PAUSE_US [IDLE]]]: threads that take turns to work, that
 * many frames down, so that one core is busy whatever their number. With a depth of 0 they only
 * sleep. Half of each turn goes to begin_turn and half to end_turn, and a pause may follow it. IDLE
 * more threads never get a turn. */
#include "workload.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#define MOST_THREADS 4096

static sem_t turns[MOST_THREADS];
static long thread_count, depth, turn_us = 20000, pause_us;

/* Reading the thread's own clock would bring the kernel's figures up to date, and so help ptop. */
#define WORK_HALF_A_TURN()                                                                         \
	for (int64_t end = now_ns() + STEPS(turn_us * 500); now_ns() < end;)                       \
	BURN(2000)

NOINLINE void begin_turn(void)
{
	WORK_HALF_A_TURN();
}

NOINLINE void end_turn(void)
{
	WORK_HALF_A_TURN();
}

NOINLINE void descend(long levels)
{
	volatile char frame[48];
	frame[0] = 0;
	if (levels > 1) {
		descend(levels - 1);
	} else {
		begin_turn();
		end_turn();
	}
	frame[1] = frame[0];
}

static void *take_turns(void *context)
{
	for (sem_t *turn = context;;) {
		if (sem_wait(turn) < 0)
			continue;
		descend(depth);
		if (pause_us)
			usleep((useconds_t)pause_us);
		sem_post(&turns[(turn - turns + 1) % thread_count]);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;
	thread_count = strtol(argv[2], NULL, 10) % MOST_THREADS;
	depth = strtol(argv[3], NULL, 10);
	turn_us = argc > 4 ? strtol(argv[4], NULL, 10) : turn_us;
	pause_us = argc > 5 ? strtol(argv[5], NULL, 10) : 0;
	long idle = argc > 6 ? strtol(argv[6], NULL, 10) : 0;
	for (long i = 0; i < (thread_count + idle) % MOST_THREADS; i++) {
		sem_init(&turns[i], 0, 0);
		pthread_create(&(pthread_t){0}, NULL, take_turns, &turns[i]);
	}
	if (depth)
		sem_post(turns);
	sleep((unsigned)strtoul(argv[1], NULL, 10));
}
