/* Page faults split 3:1. The arguments are the seconds to run, the pages that one_part() touches in
 * a round, and how many of them read() touches inside the kernel. It prints the kernel's count. */
#include "workload.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define PAGE 4096
#define TOUCH(memory, pages)                                                                       \
	for (long page = 0; page < (pages); page++)                                                \
	((volatile char *)(memory))[page * PAGE] = __LINE__

NOINLINE void three_parts(char *memory, long pages)
{
	TOUCH(memory, 3 * pages);
}

NOINLINE void one_part(char *memory, long pages)
{
	TOUCH(memory, pages);
}

int main(int argc, char **argv)
{
	long pages = argc > 2 ? atol(argv[2]) : 1000, read_pages = argc > 3 ? atol(argv[3]) : 0;
	size_t size = (size_t)(4 * pages + read_pages) * PAGE;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int zero = open("/dev/zero", O_RDONLY);
	madvise(memory, size, MADV_NOHUGEPAGE);
	int64_t end = deadline_ns(argc, argv);
	do {
		three_parts(memory, pages);
		one_part(memory + 3 * pages * PAGE, pages);
		if (read_pages && read(zero, memory + 4 * pages * PAGE, read_pages * PAGE) < 0)
			return 1;
		madvise(memory, size, MADV_DONTNEED);
	} while (now_ns() < end);

	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	printf("truth faults %ld\n", usage.ru_minflt + usage.ru_majflt);
}
