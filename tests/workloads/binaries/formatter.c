/* Spends its time deep in the C library, on two threads, and is called back from it. */
#include "workload.h"
#include <pthread.h>

static int64_t end;

static int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

NOINLINE void sort(void)
{
	int numbers[200];
	for (int i = 0; i < 200; i++)
		numbers[i] = i * 7919 % 200;
	qsort(numbers, 200, sizeof *numbers, compare);
}

NOINLINE void format(void)
{
	for (int i = 0; i < 50; i++) {
		char *volatile text = malloc(100 + 40 * i);
		snprintf(text, 100, "%d %s %f", i, "word", i / 3.0);
		free(text);
	}
}

static void *work(void *unused)
{
	while (now_ns() < end) {
		sort();
		format();
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	end = deadline_ns(argc, argv);
	pthread_create(&thread, NULL, work, NULL);
	work(NULL);
	pthread_join(thread, NULL);
}
