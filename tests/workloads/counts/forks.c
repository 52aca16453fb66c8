/* Forks while other threads wait and write. It prints how many of their calls were disturbed. */
#include "workload.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#define FORKS 300

static volatile long sink;
static _Atomic long disturbed;
static int ends[2];

NOINLINE void tick(void)
{
	sink++;
}

static void *keep_waiting(void *unused)
{
	struct epoll_event event;
	int epoll = epoll_create1(0);
	for (int ready; (ready = epoll_wait(epoll, &event, 1, 20)) <= 0;)
		disturbed += ready < 0;
	return unused;
}

static void *keep_writing(void *unused)
{
	static char bytes[1 << 20];
	for (ssize_t size; (size = write(ends[1], bytes, sizeof bytes)) > 0;)
		disturbed += size != sizeof bytes;
	return unused;
}

static void *keep_reading(void *unused)
{
	static char bytes[1 << 16];
	while (read(ends[0], bytes, sizeof bytes) > 0)
		usleep(1000);
	return unused;
}

int main(void)
{
	pthread_t thread;
	if (pipe(ends) < 0)
		return 1;
	pthread_create(&thread, NULL, keep_waiting, NULL);
	pthread_create(&thread, NULL, keep_writing, NULL);
	pthread_create(&thread, NULL, keep_reading, NULL);
	for (int i = 0; i < FORKS; i++) {
		pid_t child = fork();
		tick();
		if (child == 0)
			_exit(0);
		waitpid(child, NULL, 0);
	}
	printf("disturbed %ld\n", disturbed);
	return 0;
}
