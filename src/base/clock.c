#include "ptop/base/clock.h"

#include <poll.h>
#include <sys/param.h>

int64_t clock_read_ns(clockid_t clock)
{
	struct timespec time;
	if (clock_gettime(clock, &time) < 0)
		return -1;
	return ns_from_timespec(time);
}

int64_t now_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

int64_t own_cpu_ns(void)
{
	return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

int64_t ns_from_timespec(struct timespec time)
{
	return time.tv_sec * SECOND + time.tv_nsec;
}

struct timespec timespec_from_ns(int64_t ns)
{
	return (struct timespec){.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
}

double seconds_from_ns(int64_t ns)
{
	return (double)ns / (double)SECOND;
}

int poll_until(struct pollfd *descriptors, unsigned count, int64_t deadline_ns)
{
	int64_t left_ns = deadline_ns - now_ns();
	struct timespec timeout = timespec_from_ns(MAX(left_ns, 0));
	return ppoll(descriptors, count, deadline_ns == NEVER ? NULL : &timeout, NULL);
}
