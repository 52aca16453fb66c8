/* Two stacks that no copy can hold: 5,000 small frames, and three of 300 KiB each. */
#include "workload.h"

NOINLINE static void bottom(void)
{
	BURN(2000000);
}

NOINLINE static void many(int depth)
{
	volatile char frame[16];
	frame[0] = 0;
	if (depth > 0)
		many(depth - 1);
	else
		bottom();
	frame[1] = frame[0];
}

NOINLINE static void huge(int depth)
{
	volatile char frame[300 * 1024];
	frame[0] = 0;
	if (depth > 0)
		huge(depth - 1);
	else
		bottom();
	frame[1] = frame[0];
}

int main(int argc, char **argv)
{
	/* In CPU time, so that the first few stacks, which are cut, never weigh much. */
	for (int64_t end = deadline_ns(argc, argv) - now_ns(); thread_cpu_ns() < end;) {
		many(5000);
		huge(2);
	}
	print_truth("many", 1, 2);
	print_truth("huge", 1, 2);
}
