/* Decides which locations get their inlined calls and lines, and in what order. */
#pragma once

#include "ptop/profile/profile.h"
#include "ptop/symbol/resolver.h"

struct detailer {
	uint32_t all_done_below; /* a location number */
};

/* With a profile, covers the functions that are hot in it now, hottest first; with NULL, every
 * location. Returns false when the deadline came first. Locations whose debug file is still being
 * fetched are passed over, and the resolver's progress says so. */
bool detailer_run(struct detailer *detailer, struct resolver *resolver,
                  const struct profile *profile, int64_t deadline_ns);
