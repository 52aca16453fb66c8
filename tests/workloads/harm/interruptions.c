/* interruptions SECONDS SIGNAL: computes between brief waits of the kinds that a stop ends with
 * EINTR, while a child sends SIGNAL (0 for none), which this process ignores. */
#define _GNU_SOURCE
#include "harm.h"
#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	int64_t end = deadline_ns(argc, argv);
	if (fork() == 0) {
		for (; now_ns() < end; usleep(7000))
			kill(getppid(), atoi(argv[2]));
		return 0;
	}

	int epoll = epoll_create1(0), ends[2];
	struct timespec brief = {.tv_nsec = 50000};
	sigset_t never_sent;
	sigemptyset(&never_sent);
	sigaddset(&never_sent, SIGUSR1);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = 1},
	           sizeof(struct timeval));
	while (now_ns() < end) {
		for (int i = 0; i < 40; i++) {
			BURN(100000);
			CHECK(sigtimedwait(&never_sent, NULL, &brief) < 0 && errno == EAGAIN);
			CHECK(nanosleep(&brief, NULL) == 0);
		}
		CHECK(epoll_wait(epoll, &(struct epoll_event){0}, 1, 1) == 0);
		CHECK(read(ends[0], &(char){0}, 1) < 0 && errno == EAGAIN);
	}
	CHECK(wait(NULL) > 0);
}
