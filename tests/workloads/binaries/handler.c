/* handler SECONDS [alternate]: works in a signal handler, on the same stack or on another. */
#include "workload.h"
#include <signal.h>

#ifndef FLAGS
#define FLAGS 0
#endif

static NOINLINE void on_signal(int number)
{
	BURN(100000L * number);
}

NOINLINE void interrupted(void)
{
	raise(SIGUSR1);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	static char stack[1 << 16];
	sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
	struct sigaction action = {.sa_handler = on_signal,
	                           .sa_flags = argc > 2 ? SA_ONSTACK : FLAGS};
	sigaction(SIGUSR1, &action, NULL);
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;)
		interrupted();
}
