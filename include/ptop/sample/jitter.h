/* A clock that ticks once in each period, at a random moment within it. That cannot lock to
 * periodic work, yet covers slow cycles more evenly than chance would. */
#pragma once

#include "ptop/base/random.h"

struct jitter {
	int64_t slot_ns;   /* the start of the period that holds the next tick */
	int64_t period_ns; /* its length, which is what the tick stands for */
	int64_t next_ns;
	int64_t cost_ns; /* of a tick, smoothed */
};

/* Lengthens the period as needed to keep the ticks' work to a tenth of a core. */
int64_t jitter_advance(struct jitter *clock, struct random *random, int64_t period_ns,
                       int64_t spent_ns, int64_t now);
