#include "ptop/sample/jitter.h"

#include <sys/param.h>

#define PERIOD_PER_COST 10

int64_t jitter_advance(struct jitter *clock, struct random *random, int64_t period_ns,
                       int64_t spent_ns, int64_t now)
{
	clock->cost_ns +=
	        (MIN(spent_ns, 2 * clock->cost_ns + period_ns / PERIOD_PER_COST) - clock->cost_ns) /
	        8;
	clock->slot_ns = MAX(clock->slot_ns + clock->period_ns, now);
	clock->period_ns = MAX(period_ns, PERIOD_PER_COST * clock->cost_ns);
	clock->next_ns = clock->slot_ns + random_between(random, 0, clock->period_ns);
	return clock->next_ns;
}
