/* Two static functions at 3:1, each next to an export that does no work. */
#include "workload.h"

void nothing(void)
{
	KEEP_FRAME();
}

static NOINLINE void heavy(void)
{
	BURN(300000);
}

void neighbour(void)
{
	KEEP_FRAME();
}

static NOINLINE void light(void)
{
	BURN(100000);
}

void work(void)
{
	heavy();
	light();
	KEEP_FRAME();
}
