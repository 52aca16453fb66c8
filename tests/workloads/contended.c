/* One thread waits for a lock, while the other holds it and sleeps in a bare system call. */
#include "workload.h"
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

NOINLINE void wait_for_lock(void)
{
	pthread_mutex_lock(&lock);
	KEEP_FRAME();
}

NOINLINE void hold_lock(int64_t end)
{
	while (now_ns() < end)
		syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 5000000}, NULL);
}

static void *contend(void *unused)
{
	wait_for_lock();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	pthread_mutex_lock(&lock);
	pthread_create(&thread, NULL, contend, NULL);
	hold_lock(deadline_ns(argc, argv));
	pthread_mutex_unlock(&lock);
	pthread_join(thread, NULL);
}
