/* Two equal pieces of work, then a large write that has to wait for its reader, over and over. */
#include "workload.h"

#include <unistd.h>

static char block[1 << 17];

#define WORK()                                                                                     \
	for (int64_t end = now_ns() + STEPS(2000000); now_ns() < end;)                             \
	BURN(2000)

NOINLINE void begin_turn(void)
{
	WORK();
}

NOINLINE void end_turn(void)
{
	WORK();
}

int main(int argc, char **argv)
{
	int ends[2];
	if (pipe(ends) < 0)
		return 2;
	if (fork() == 0) {
		close(ends[1]);
		while (read(ends[0], block, sizeof block) > 0)
			usleep((useconds_t)STEPS(3000));
		return 0;
	}
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;) {
		begin_turn();
		end_turn();
		if (write(ends[1], block, sizeof block) != (ssize_t)sizeof block)
			return 1;
	}
}
