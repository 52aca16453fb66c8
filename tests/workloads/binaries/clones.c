/* At -O3, gcc splits or clones the first three, and the linker can fold the twins. */
#include "workload.h"

struct job {
	long steps, unused[4];
};

static NOINLINE void specialised(long steps)
{
	BURN(steps);
}

static NOINLINE void scalarised(const struct job *job)
{
	BURN(job->steps);
}

static NOINLINE __attribute__((cold)) void complain(void)
{
	KEEP_FRAME();
}

NOINLINE void partly_cold(int unusual)
{
	BURN(50000);
	if (unusual) {
		complain();
		BURN(50000);
	}
}

/* clang-format off */
NOINLINE void twin_a(void) { BURN(100000); } NOINLINE void twin_b(void) { BURN(100000); }
/* clang-format on */

int main(int argc, char **argv)
{
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;) {
		specialised(40000);
		specialised(60000);
		scalarised(&(struct job){.steps = 50000L * argc});
		partly_cold(argc);
		twin_a();
		twin_b();
	}
}
