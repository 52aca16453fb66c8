/* Does nothing but start threads. */
#include "workload.h"
#include <pthread.h>

static void *leave(void *unused)
{
	return unused;
}

int main(int argc, char **argv)
{
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;) {
		pthread_t thread;
		pthread_create(&thread, NULL, leave, NULL);
		pthread_join(thread, NULL);
	}
}
