#include "workload.h"

INLINE void inner(long steps)
{
	BURN(2 * steps); /* own work */
}
