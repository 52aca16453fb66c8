/* signals COUNT: a child queues that many numbered signals at this busy process. Each must arrive
 * once, in order, with its value and sender. */
#include "harm.h"
#include <signal.h>
#include <sys/wait.h>

static volatile sig_atomic_t arrived, wrong, sender;

static void count(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)context;
	wrong += info->si_value.sival_int != arrived || (arrived && info->si_pid != sender);
	sender = info->si_pid;
	arrived++;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = count, .sa_flags = SA_SIGINFO},
	          NULL);
	pid_t child = fork();
	if (child == 0) {
		for (int i = 0; i < atoi(argv[1]); i++, usleep(100))
			CHECK(sigqueue(getppid(), SIGRTMIN, (union sigval){i}) == 0);
		return 0;
	}
	while (waitpid(child, NULL, WNOHANG) == 0)
		BURN(500000);
	CHECK(sender == child);
	printf("arrived %d wrong %d\n", arrived, wrong);
}
