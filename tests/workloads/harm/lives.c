/* Tasks that begin and end in every way.
 *   lives threads     two threads of different lengths; prints their clocks lives fork        a
 * child, a grandchild that execs, and their parent lives leader      the main thread exits first
 * lives exec N      N times over, a thread that is not the leader calls exec among busy ones */
#define _GNU_SOURCE
#include "harm.h"
#include <pthread.h>
#include <sys/wait.h>

static char **arguments;

NOINLINE void first_part(void)
{
	burn_ms(300);
}

NOINLINE void last_part(void)
{
	burn_ms(301);
}

static pthread_t start(void *(*run)(void *), long argument)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, run, (void *)argument) == 0);
	return thread;
}

static void *work_and_report(void *milliseconds)
{
	burn_ms((long)milliseconds);
	printf("thread %d %lld\n", gettid(), (long long)thread_cpu_ns());
	return NULL;
}

static void run_threads(void)
{
	pthread_t longer = start(work_and_report, 1700);
	pthread_join(start(work_and_report, 1400), NULL);
	pthread_join(longer, NULL);
}

static void run_family(void)
{
	int status;
	pid_t child = fork();
	if (child == 0 && fork() == 0)
		execl(arguments[0], arguments[0], "exec", "0", NULL);
	CHECK(wait(&status) > 0 && status == 0);
	first_part();
}

static void *outlive_leader(void *unused)
{
	last_part();
	return unused;
}

static void *spin(void *unused)
{
	for (;;)
		BURN(1000);
	return unused;
}

/* The shortest of these threads have not been traced yet, and the longest have a timer. */
static void *exec_again(void *left)
{
	char text[16];
	snprintf(text, sizeof text, "%ld", (long)left - 1);
	if ((long)left % 2)
		burn_ms((long)left % 16);
	else
		usleep(60000);
	execl(arguments[0], arguments[0], "exec", text, NULL);
	CHECK(false);
}

static void run_execs(long left)
{
	if (!left) {
		last_part();
		return;
	}
	start(spin, 0);
	start(spin, 0);
	start(exec_again, left);
	spin(NULL);
}

int main(int argc, char **argv)
{
	CHECK(argc >= 2);
	arguments = argv;
	if (strcmp(argv[1], "threads") == 0) {
		run_threads();
	} else if (strcmp(argv[1], "fork") == 0) {
		run_family();
	} else if (strcmp(argv[1], "leader") == 0) {
		first_part();
		start(outlive_leader, 0);
		pthread_exit(NULL);
	} else {
		run_execs(atol(argv[2]));
	}
}
