/* Mostly blocked. The truth is in wall time. Exits 1 if any wait was cut short. */
#include "workload.h"
#include <sys/epoll.h>

static long interrupted;

NOINLINE void wait_for_reply(int epoll)
{
	struct epoll_event event;
	interrupted += epoll_wait(epoll, &event, 1, 12) < 0;
}

NOINLINE void back_off(void)
{
	interrupted += nanosleep(&(struct timespec){.tv_nsec = 6000000}, NULL) < 0;
}

NOINLINE void parse(void)
{
	BURN(2000000);
}

int main(int argc, char **argv)
{
	int epoll = epoll_create1(0);
	int64_t reply = 0, backoff = 0, parsing = 0;
	for (int64_t end = deadline_ns(argc, argv), t0; (t0 = now_ns()) < end;) {
		wait_for_reply(epoll);
		int64_t t1 = now_ns();
		back_off();
		int64_t t2 = now_ns();
		parse();
		reply += t1 - t0, backoff += t2 - t1, parsing += now_ns() - t2;
	}
	int64_t all = reply + backoff + parsing;
	print_truth("wait_for_reply", reply, all);
	print_truth("back_off", backoff, all);
	print_truth("parse", parsing, all);
	printf("interrupted %ld\n", interrupted);
	return interrupted != 0;
}
