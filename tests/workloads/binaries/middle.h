#include "inner.h"

INLINE void middle(long steps)
{
	BURN(steps);  /* own work */
	inner(steps); /* call */
}
