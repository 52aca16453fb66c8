/* Sleeps in frames of many shapes, each laid over the frames that a call from `decoy` left. */
#include "workload.h"
#include <alloca.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OPAQUE __attribute__((noinline, optimize("no-ipa-cp", "no-ipa-sra")))
#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

/* Leaves the frame pointer alone, as the C library's wrappers do. */
#define NAP(ns) syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = (ns)}, NULL)

OPAQUE void plain(long ns)
{
	if (ns)
		NAP(ns);
	KEEP_FRAME();
}

OPAQUE void large(long ns)
{
	char buffer[70000];
	ESCAPE(buffer);
	if (ns)
		NAP(ns);
	KEEP_FRAME();
}

OPAQUE void pushing(long ns)
{
	char untouched[16];
	ESCAPE(untouched);
	if (ns)
		syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = ns}, NULL, ns, ns, ns, ns, ns,
		        ns, ns, ns, ns);
	KEEP_FRAME();
}

OPAQUE void switching(long ns)
{
	switch (ns % 7) {
	case 0:
		return;
	case 1:
		getpid();
		break;
	case 2:
		getppid();
		break;
	case 3:
		NAP(ns);
		break;
	case 4:
		getuid();
		break;
	case 5:
		getgid();
	}
	KEEP_FRAME();
}

OPAQUE void growing(long ns)
{
	ESCAPE(alloca((size_t)ns / 10000));
	if (ns)
		NAP(ns);
	KEEP_FRAME();
}

OPAQUE void decoy(void (*sleeper)(long), int depth)
{
	if (depth)
		decoy(sleeper, depth - 1);
	else if (sleeper == growing)
		growing(0);
	else
		sleeper(0);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	void (*const sleepers[])(long) = {plain, large, pushing, switching, growing};
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;)
		for (int i = 0; i < 5; i++) {
			decoy(sleepers[i], 3);
			sleepers[i](7000003);
		}
}
