/* Work locked to the clock: 25% of every cycle in tick, 75% in rest. A sampler
 * whose period is a multiple of the cycle sees one of them only.
 * The second argument is the cycle in nanoseconds. */
#include "workload.h"

NOINLINE void tick(int64_t until)
{
	while (now_ns() < until)
		BURN(400);
}
NOINLINE void rest(int64_t until)
{
	while (now_ns() < until)
		BURN(400);
}

int main(int argc, char **argv)
{
	int64_t cycle = argc > 2 ? atol(argv[2]) : 1000000;
	for (int64_t end = deadline_ns(argc, argv), t; (t = now_ns()) < end;) {
		int64_t start = t - t % cycle;
		tick(start + cycle / 4);
		rest(start + cycle);
	}
	print_truth("tick", 1, 4);
	print_truth("rest", 3, 4);
}
