/* Spends its time on the way into a library, and in the vDSO. */
#include "workload.h"

void nothing(void);

NOINLINE void call_library(void)
{
	for (int i = 0; i < 100000; i++)
		nothing();
}

NOINLINE void read_clock(void)
{
	for (int i = 0; i < 2000; i++)
		now_ns();
}

int main(int argc, char **argv)
{
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;) {
		call_library();
		read_clock();
	}
}
