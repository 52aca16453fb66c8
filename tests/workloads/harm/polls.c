/* polls SECONDS: computes between brief waits on an epoll descriptor, by a bare system call. */
#include "harm.h"
#include <sys/epoll.h>
#include <sys/syscall.h>

int main(int argc, char **argv)
{
	int epoll = epoll_create1(0);
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;) {
		BURN(10000);
		CHECK(syscall(SYS_epoll_pwait2, epoll, &(struct epoll_event){0}, 1,
		              &(struct timespec){.tv_nsec = 20000}, NULL, 0) == 0);
	}
}
