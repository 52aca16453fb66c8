/* Four processes fork as fast as they can. It fails if any fork or child does, and prints the
 * number of children and the CPU time of all. */
#include "workload.h"
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static int forks_until(int64_t end, _Atomic long *count)
{
	for (int status; now_ns() < end; ++*count) {
		pid_t child = fork();
		if (child == 0)
			_exit(7);
		if (waitpid(child, &status, 0) != child || status != W_EXITCODE(7, 0))
			return 1;
	}
	return 0;
}

int main(int argc, char **argv)
{
	_Atomic long *count = mmap(NULL, sizeof *count, PROT_READ | PROT_WRITE,
	                           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int64_t end = deadline_ns(argc, argv);
	for (int i = 0; i < 4; i++)
		if (fork() == 0)
			_exit(forks_until(end, count));
	for (int status; wait(&status) > 0;)
		if (status != 0)
			return 1;

	struct rusage usage;
	getrusage(RUSAGE_CHILDREN, &usage);
	printf("truth children %ld\ntruth cpu_us %ld\n", *count,
	       (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
	               usage.ru_stime.tv_usec);
}
