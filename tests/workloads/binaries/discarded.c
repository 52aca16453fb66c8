/* Unused and large, so that once it is discarded its debug info lies over the live code. */
#include "workload.h"

#define TIMES_8(code) code code code code code code code code

INLINE void dead_inline(void)
{
	__asm__ volatile(".skip 64, 0x90");
}

void dead(void)
{
	TIMES_8(TIMES_8(TIMES_8(dead_inline();)))
}

#include "chain.c" // NOLINT(bugprone-suspicious-include): one unit must hold both
