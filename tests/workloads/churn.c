/* churn ROUNDS [PAUSE_MS]: never does the same thing twice. Each round it writes and runs a new
 * program in the working directory, mutant-N, whose work is in mutant_N; every hundredth it runs
 * one unchanged program. With a pause it also deletes old mutants, and starts a thread that wanders
 * through new stacks into newly generated code. */
#include "workload.h"

#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUTANTS_KEPT 40
#define SLOTS 16384
#define SLOT_SIZE 16
#define GENERATED_IN_A_ROUND 200

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const char spin[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
static char program[1 << 20], *code;
static size_t program_size;
static FILE *map;

INLINE void inlined_work(void)
{
	BURN(100000);
}

NOINLINE void mutant_00000000(void)
{
	for (int64_t end = thread_cpu_ns() + 2000000; thread_cpu_ns() < end;)
		inlined_work();
}

static char *map_code(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
	            0);
}

/* Changes the function's name wherever it stands, and the build ID. */
static void write_mutant(const char *path, long number)
{
	static char name[32] = "";
	char old[sizeof name];
	snprintf(old, sizeof old, "mutant_%08ld", name[0] ? strtol(name + 7, NULL, 10) : 0);
	snprintf(name, sizeof name, "mutant_%08ld", number);
	for (char *at = program; at + sizeof name < program + program_size; at++) {
		if (*at == 'm' && strcmp(at, old) == 0)
			memcpy(at, name, strlen(name));
		if (*at == NT_GNU_BUILD_ID && memcmp(at + 1, "\0\0\0GNU", 7) == 0 && at[-4] == 20)
			memcpy(at + 8, &number, sizeof number);
	}
	int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0755);
	if (write(file, program, program_size) != (ssize_t)program_size || close(file) < 0)
		abort();
}

static void run(char *path)
{
	pid_t pid;
	int status = 1;
	if (posix_spawn(&pid, path, NULL, NULL, (char *[]){path, NULL}, (char *[]){NULL}) == 0)
		waitpid(pid, &status, 0);
	if (status)
		abort();
}

/* Each case is a call from another address. */
NOINLINE void wander(uint64_t path, void (*leaf)(long))
{
	switch (path < 4 ? 4 : path % 4) {
	case 0:
		wander(path / 4, leaf);
		BURN(10);
		break;
	case 1:
		wander(path / 4, leaf);
		BURN(11);
		break;
	case 2:
	case 3:
		wander(path / 4, leaf);
		BURN(12);
		break;
	default:
		leaf(300000);
		KEEP_FRAME();
	}
}

static void *generate(void *context)
{
	static unsigned long generated;
	for (int i = 0; i < GENERATED_IN_A_ROUND; i++, generated++) {
		char *slot = memcpy(code + generated % SLOTS * SLOT_SIZE, spin, sizeof spin);
		fprintf(map, "%lx %x generated_%lu\n", (unsigned long)slot, SLOT_SIZE, generated);
		fflush(map);
		wander(generated * 0x9e3779b97f4a7c15 >> 40, (void (*)(long))slot);
	}
	return context;
}

static void linger(long round, long pause_ms)
{
	char path[32];
	if (!map) {
		snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
		map = fopen(path, "w");
		code = map_code((size_t)SLOTS * SLOT_SIZE);
	}
	snprintf(path, sizeof path, "mutant-%08ld", round - MUTANTS_KEPT);
	unlink(path);

	pthread_t thread;
	pthread_create(&thread, NULL, generate, NULL);
	pthread_join(thread, NULL);
	usleep((useconds_t)(1000 * pause_ms));
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		map_code(1); /* as any program with a regular expression compiler does */
		mutant_00000000();
		return 0;
	}

	ssize_t size = read(open("/proc/self/exe", O_RDONLY | O_CLOEXEC), program, sizeof program);
	program_size = size > 0 ? (size_t)size : 0;
	write_mutant("mutant-00000000", 0);
	for (long round = 1; round <= strtol(argv[1], NULL, 10); round++) {
		char path[32];
		snprintf(path, sizeof path, "mutant-%08ld", round);
		write_mutant(path, round);
		run(path);
		if (round % 100 == 0)
			run("mutant-00000000");
		if (argc > 2 && round != MUTANTS_KEPT)
			linger(round, strtol(argv[2], NULL, 10));
	}
	puts("finished");
}
