/* Time in libc, in a compiler's clone of a static function, and under recursion. It makes the file
 * `warm` once it has used that many seconds of CPU; then it ends, or with a second argument it
 * will "crash" or "stay". */
#include "workload.h"

#include <signal.h>
#include <string.h>

static NOINLINE void cloned(long steps)
{
	BURN(steps);
}

NOINLINE void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		cloned(50000);
	KEEP_FRAME();
}

static void work_until(int64_t cpu_ns)
{
	while (thread_cpu_ns() < cpu_ns) {
		descend(5);
		for (int i = 0; i < 5000; i++)
			random();
	}
}

int main(int argc, char **argv)
{
	work_until((int64_t)((argc > 1 ? atof(argv[1]) : 1) * 1e9));
	FILE *mark = fopen("warm", "w");
	if (mark)
		fclose(mark);
	if (argc > 2 && strcmp(argv[2], "crash") == 0)
		raise(SIGSEGV);
	if (argc > 2)
		work_until(INT64_C(30000000000));
	return 0;
}
