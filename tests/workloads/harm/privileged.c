/* privileged [PROGRAM]: computes for long enough to be traced, then prints its effective user, or
 * runs PROGRAM both as a child and in its own place. */
#include "harm.h"
#include <sys/wait.h>

int main(int argc, char **argv)
{
	if (argc < 2) {
		printf("%d\n", geteuid());
		return 0;
	}
	burn_ms(100);
	if (fork() > 0)
		wait(NULL);
	burn_ms(100);
	execv(argv[1], argv + 1);
	return 1;
}
