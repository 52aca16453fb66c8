/* Measures how much time is taken away from it: the sum of the gaps in a tight
 * clock loop, 30 frames down. Gaps over 1 ms are reported apart: they are the
 * host's noise, or a profiler that holds its target too long.
 * Subtract a run without a profiler to get the profiler's cost to its target. */
#include "workload.h"

NOINLINE void watch(int64_t end)
{
	int64_t start = now_ns(), stolen = 0, gaps = 0, stalled = 0;
	for (int64_t last = start, t; last < end; last = t) {
		t = now_ns();
		if (t - last >= 1000000)
			stalled += t - last;
		else if (t - last > 300)
			stolen += t - last, gaps++;
	}
	double span = (double)(end - start);
	printf("stolen %.3f%% in %.0f gaps/s, stalled %.3f%%\n", 100 * (double)stolen / span,
	       (double)gaps * 1e9 / span, 100 * (double)stalled / span);
}

NOINLINE void nest(int depth, int64_t end)
{
	volatile char frame[96];
	frame[0] = 0;
	if (depth > 0)
		nest(depth - 1, end);
	else
		watch(end);
	frame[1] = frame[0];
}

int main(int argc, char **argv)
{
	nest(30, deadline_ns(argc, argv));
}
