/* generator SECONDS [rewrite]: runs generated code, and names it in a perf map. Halfway through it
 * puts another function at the same address, and adds to the map or writes it anew. */
#include "workload.h"
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const char spin[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";

static NOINLINE void run(char *code, const char *name, const char *mode, int64_t end)
{
	char path[32];
	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, mode);
#ifdef JUNK
	fprintf(map, "%*s\n-1 -1\nzz 1 name\n\n", JUNK, "x");
#endif
	fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof spin, name);
	fclose(map);
	while (now_ns() < end)
		((void (*)(long))code)(1000000);
}

int main(int argc, char **argv)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
	                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, spin, sizeof spin);
	run(code, "early @scope/a.part", "w", deadline_ns(argc, argv));
	run(code, "later @scope/b.part", argc > 2 ? "w" : "a", deadline_ns(argc, argv));
	printf("/tmp/perf-%d.map\n", getpid());
}
