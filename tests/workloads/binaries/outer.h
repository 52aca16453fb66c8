#include "middle.h"

INLINE void outer(long steps)
{
	BURN(steps);   /* own work */
	middle(steps); /* call */
}
