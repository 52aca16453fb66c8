/* Every call to shared() costs the same, as gprof assumes: often 60%, seldom 40%, and half of
 * seldom is polish(), inlined. With -DHEAVY polish() takes 50% of the whole. */
#include "workload.h"

#ifdef HEAVY
#define POLISH_STEPS 80000
#else
#define POLISH_STEPS 20000
#endif

NOINLINE void shared(void)
{
	BURN(20000); /* the shared line */
}

INLINE void polish(void)
{
	BURN(POLISH_STEPS); /* the polish line */
}

NOINLINE void often(void)
{
	for (int i = 0; i < 3; i++)
		shared();
	KEEP_FRAME();
}

NOINLINE void seldom(void)
{
	shared(); /* the seldom call */
	polish();
}

/* Runs for that many seconds of CPU time, so a busy machine gives as many samples. */
int main(int argc, char **argv)
{
	int64_t end_ns = (int64_t)((argc > 1 ? atof(argv[1]) : 1) * 1e9);
	long rounds = 0;
	while (thread_cpu_ns() < end_ns) {
		for (int i = 0; i < 20; i++, rounds++) {
			often();
			seldom();
		}
	}
	printf("rounds %ld\n", rounds);
	return 0;
}
