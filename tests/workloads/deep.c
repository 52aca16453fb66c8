/* A recursion 200 frames and about 100 KiB deep, reached from two callers. Each has
 * its own leaf, so read_mesh under export_scene is a stack that never existed. */
#include "workload.h"

NOINLINE void read_mesh(void)
{
	BURN(700000);
}
NOINLINE void write_mesh(void)
{
	BURN(300000);
}

NOINLINE void descend(int depth, void (*leaf)(void))
{
	volatile char frame[480];
	frame[0] = 0;
	if (depth > 0)
		descend(depth - 1, leaf);
	else
		leaf();
	frame[1] = frame[0];
}

NOINLINE void import_scene(void)
{
	descend(200, read_mesh);
	KEEP_FRAME();
}
NOINLINE void export_scene(void)
{
	descend(200, write_mesh);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;) {
		import_scene();
		export_scene();
	}
	print_truth("main", 1, 1);
	print_truth("import_scene", 7, 10);
	print_truth("export_scene", 3, 10);
}
