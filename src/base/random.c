#include "ptop/base/random.h"

#include "ptop/base/clock.h"

#include <stdlib.h>

struct random random_seeded(uint64_t seed)
{
	seed *= UINT64_C(0x9e3779b97f4a7c15); /* so that near seeds start far apart */
	return (struct random){{(unsigned short)(seed >> 16), (unsigned short)(seed >> 32),
	                        (unsigned short)(seed >> 48)}};
}

struct random random_unpredictable(void)
{
	return random_seeded((uint64_t)now_ns());
}

double random_unit(struct random *random)
{
	return erand48(random->state);
}

int64_t random_between(struct random *random, int64_t low, int64_t high)
{
	return low + (int64_t)(random_unit(random) * (double)(high - low));
}
