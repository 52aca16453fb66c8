/* The main thread exits, and another works on. */
#include "workload.h"
#include <pthread.h>

static int64_t end;

static NOINLINE void *survivor(void *unused)
{
	while (now_ns() < end)
		BURN(100000);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	end = deadline_ns(argc, argv);
	pthread_create(&thread, NULL, survivor, NULL);
	pthread_exit(NULL);
}
