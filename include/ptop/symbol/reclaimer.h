/* Keeps the names of a long run as bounded as its profile: it closes the modules that nothing maps
 * any more, and forgets the addresses and functions that thinning has left unused. */
#pragma once

#include "ptop/profile/snapshot.h"
#include "ptop/profile/stacks.h"
#include "ptop/symbol/resolver.h"

struct reclaimer {
	struct image_list retired;
	ARRAY(struct snapshot *) lent;
	uint32_t next_look; /* a number of locations in use */
};

/* Call before taking samples from the queue, which then holds the last ones of those images. */
void reclaimer_take_retired(struct reclaimer *reclaimer, struct image_set *images);
/* Call once every location has its name. */
void reclaimer_run(struct reclaimer *reclaimer, struct resolver *resolver, struct stacks *stacks);

/* While anyone else holds the snapshot, its locations and functions keep their numbers. */
void reclaimer_lend(struct reclaimer *reclaimer, struct snapshot *snapshot);
void reclaimer_drop_returned(struct reclaimer *reclaimer);
void reclaimer_deinit(struct reclaimer *reclaimer);
