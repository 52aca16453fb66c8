/* loader SECONDS LIBRARY...: loads, runs and unloads each in turn, so that they share addresses. */
#include "workload.h"
#include <dlfcn.h>

static NOINLINE void run(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	if (!library)
		exit(1);
	void (*work)(void) = (void (*)(void))dlsym(library, "work");
	for (int i = 0; i < 20; i++)
		work();
	dlclose(library);
}

NOINLINE void use_first(const char *path)
{
	run(path);
	KEEP_FRAME();
}

NOINLINE void use_second(const char *path)
{
	run(path);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;) {
		use_first(argv[2]);
		if (argc > 3)
			use_second(argv[3]);
	}
}
