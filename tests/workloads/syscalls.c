/* Most CPU time is spent in the kernel, where an unprivileged sampler gets no samples. */
#include "workload.h"
#include <sys/random.h>

NOINLINE void make_keys(void)
{
	static char keys[1 << 16];
	for (int i = 0; i < 16; i++)
		if (getrandom(keys, sizeof keys, 0) < 0)
			exit(1);
}

NOINLINE void check_keys(void)
{
	BURN(400000);
}

int main(int argc, char **argv)
{
	int64_t making = 0, checking = 0;
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;) {
		int64_t t0 = thread_cpu_ns();
		make_keys();
		int64_t t1 = thread_cpu_ns();
		check_keys();
		making += t1 - t0, checking += thread_cpu_ns() - t1;
	}
	print_truth("make_keys", making, making + checking);
	print_truth("check_keys", checking, making + checking);
}
