/* Makes known numbers of calls. The first argument picks how. */
#include "shared.h"
#include "workload.h"

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static jmp_buf escape;

NOINLINE void tick(void)
{
	sink++;
}

INLINE void twice_inlined(long n)
{
	sink += n;
}

INLINE void often_inlined(long n)
{
	sink ^= n;
}

/* An optimiser leaves nothing before this loop, so its turns pass the function's entry. */
NOINLINE void drain(volatile long *left)
{
	while (--*left > 0)
		continue;
}

NOINLINE void nap(long ns)
{
	nanosleep(&(struct timespec){.tv_nsec = ns}, NULL);
	KEEP_FRAME();
}

/* The calls at depths 0, 1 and 2 take 2, 4 and 6 ms. */
NOINLINE void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	nap(2000000);
	KEEP_FRAME();
}

NOINLINE void may_escape(long n)
{
	if (n % 4 == 0)
		longjmp(escape, 1);
	sink++;
}

NOINLINE void hand_over(void)
{
	sink++;
	tick();
}

static void *make_ticks(void *count)
{
	for (long i = 0; i < (long)count; i++)
		tick();
	return NULL;
}

static void *make_descents(void *count)
{
	for (long i = 0; i < (long)count; i++)
		descend(2);
	return NULL;
}

static void in_four_threads(void *(*run)(void *), long count)
{
	pthread_t threads[4];
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, run, (void *)count);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

NOINLINE static void call_inlined(long count)
{
	for (long i = 0; i < count; i++) {
		twice_inlined(i);
		drain(&(long){5});
		if (i % 2)
			twice_inlined(3);
		often_inlined(1), tick(), often_inlined(2), tick(), often_inlined(3), tick();
		often_inlined(4), tick(), often_inlined(5), tick(), often_inlined(6);
	}
}

static void leave_unfinished(long count)
{
	for (volatile long i = 0; i < count; i++) {
		if (!setjmp(escape))
			may_escape(i);
		hand_over();
	}
}

/* Its parent, its child and that child's next program each make the ticks. */
static void run_family(char *program, char *count)
{
	pid_t child = fork();
	make_ticks((void *)strtol(count, NULL, 10));
	if (child == 0)
		execl(program, program, "ticks", count, NULL);
	waitpid(child, NULL, 0);
}

static void load_twice(const char *path, long count)
{
	in_header();
	for (int turn = 0; turn < 2; turn++) {
		void *library = dlopen(path, RTLD_NOW);
		void (*plugged)(void) = (void (*)(void))dlsym(library, "plugged");
		for (long i = 0; i < count; i++)
			plugged();
		dlclose(library);
	}
}

/* Once a file named go appears, loads a library and calls it; and stays until it is killed. */
static void load_late(const char *path)
{
	while (access("go", F_OK) != 0)
		nap(1000000);
	dlopen(path, RTLD_NOW);
	pause();
}

static void write_at_once(void)
{
	static char block[1 << 20];
	tick();
	fprintf(stderr, "wrote %zd\n", write(STDOUT_FILENO, block, sizeof block));
}

/* Runs until a file named stop appears. After each batch it prints the time and its calls. */
static void run_steadily(long work)
{
	for (long calls = 0; access("stop", F_OK) != 0;) {
		for (int64_t end_ns = now_ns() + 20000000; now_ns() < end_ns; calls += 100) {
			for (int i = 0; i < 100; i++) {
				tick();
				if (work)
					BURN(work);
			}
		}
		printf("%lld %ld\n", (long long)now_ns(), calls);
		fflush(stdout);
	}
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	const char *how = argc > 1 ? argv[1] : "";
	if (strcmp(how, "ticks") == 0)
		make_ticks((void *)count);
	else if (strcmp(how, "threads") == 0)
		in_four_threads(make_ticks, count);
	else if (strcmp(how, "descents") == 0)
		in_four_threads(make_descents, count);
	else if (strcmp(how, "inlined") == 0)
		call_inlined(count);
	else if (strcmp(how, "unfinished") == 0)
		leave_unfinished(count);
	else if (strcmp(how, "family") == 0 && argc > 2)
		run_family(argv[0], argv[2]);
	else if (strcmp(how, "plugin") == 0 && argc > 3)
		load_twice(argv[3], count);
	else if (strcmp(how, "late") == 0 && argc > 2)
		load_late(argv[2]);
	else if (strcmp(how, "write") == 0)
		write_at_once();
	else if (strcmp(how, "steady") == 0)
		run_steadily(count);
	puts("done");
	return 0;
}
