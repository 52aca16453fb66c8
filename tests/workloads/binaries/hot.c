/* One hot function with one hot line. Tests rename it to tell builds apart. */
#include "workload.h"

NOINLINE void hot(void)
{
	BURN(100000); /* the hot line */
}

int main(int argc, char **argv)
{
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;)
		hot();
}
