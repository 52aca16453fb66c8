/* forker SECONDS PROGRAM: works, forks a child that works, and then becomes PROGRAM. */
#include "workload.h"
#include <sys/wait.h>
#include <unistd.h>

NOINLINE void before_exec(int64_t end)
{
	while (now_ns() < end)
		BURN(100000);
}

NOINLINE void in_child(int64_t end)
{
	while (now_ns() < end)
		BURN(100000);
}

int main(int argc, char **argv)
{
	before_exec(deadline_ns(argc, argv));
	if (fork() == 0) {
		in_child(deadline_ns(argc, argv));
		return 0;
	}
	wait(NULL);
	return execl(argv[2], argv[2], argv[1], NULL);
}
