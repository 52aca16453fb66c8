#include "workload.h"

NOINLINE void relax(void)
{
#pragma omp parallel num_threads(2)
	BURN(20000000);
}

int main(int argc, char **argv)
{
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;)
		relax();
}
