/* The first half of the run is in load, the second in solve: for decay, freeze and reset. */
#include "workload.h"

NOINLINE void load(void)
{
	BURN(100000);
}
NOINLINE void solve(void)
{
	BURN(100000);
}

int main(int argc, char **argv)
{
	int64_t end = deadline_ns(argc, argv), half = (now_ns() + end) / 2;
	while (now_ns() < half)
		load();
	while (now_ns() < end)
		solve();
	print_truth("load", 1, 2);
	print_truth("solve", 1, 2);
}
