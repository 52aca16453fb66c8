/* generator SECONDS [rewrite]: runs generated code, and names it in a perf map. Halfway through it
 * turns to a second function, and adds that to the map, or writes the map anew as the JVM does. */
#include "workload.h"
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef JUNK
#define JUNK 1 /* the length of a line that means nothing */
#endif

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const char spin[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";

static void describe(FILE *map, const char *code, const char *name)
{
	fprintf(map, "%lx %zx superseded\n", (unsigned long)code, sizeof spin);
	fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof spin, name);
	fprintf(map, "%*s\n-1 -1\nzz 1 name\n\n", JUNK, "x");
}

static NOINLINE void run(char *code, int64_t end)
{
	memcpy(code, spin, sizeof spin);
	while (now_ns() < end)
		((void (*)(long))code)(1000000);
}

int main(int argc, char **argv)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
	                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];
	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	describe(map, code, "early @scope/a.part");
	fflush(map);
	run(code, deadline_ns(argc, argv));

	if (argc > 2)
		rewind(map);
	describe(map, code + 64, "later @scope/b.part");
	describe(map, code, "early @scope/a.part");
	fclose(map);
	run(code + 64, deadline_ns(argc, argv));
	puts(path);
}
