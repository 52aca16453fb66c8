/* Decides when a probe is armed, and what its hits then say. Time is cut into cycles. While hits
 * are cheap the probe watches each cycle whole; otherwise it watches one slice, at a random place.
 * Both lengths are fixed beforehand, so that bursts of calls do not bias the estimate. */
#pragma once

#include "ptop/base/random.h"
#include "ptop/profile/reading.h"

/* What was seen since the last look. */
struct observation {
	int64_t count;
	uint64_t hits;      /* of any site, each at a cost */
	uint64_t busiest;   /* the hits of the thread that had most, or else all */
	int64_t running_ns; /* that thread's time on a CPU; 0 when unknown */
};

struct meter {
	bool never_rests;
	int64_t hit_cost_ns;
	int64_t credit_ns; /* how much more the target may be slowed */
	int64_t began_ns, cycle_start_ns, cycle_end_ns;
	int64_t watch_start_ns, watch_end_ns;
	double slowdown; /* the part of the last watch that went to the probe */

	double seen, low, high, variance, last_rate;
	uint32_t slices, swamped_slices;
	bool was_swamped;
};

void meter_start(struct meter *meter, bool never_rests, int64_t now);
/* Tells when the probe was really armed, which may be later than planned. */
void meter_begin_watch(struct meter *meter, int64_t now);
/* Ends a watch and plans the next. `availability` is the share of its runnable time in which the
 * target has a CPU, and `effort_ns` what arming and reading cost ptop. */
void meter_end_watch(struct meter *meter, struct observation seen, double availability,
                     int64_t effort_ns, struct random *random, int64_t now);
void meter_charge(struct meter *meter, uint64_t hits); /* for those outside any watch */
bool meter_is_too_hot(const struct meter *meter);
/* Fills in kind, hits and error for the time up to `until_ns`. */
void meter_read(const struct meter *meter, int64_t until_ns, struct reading *reading);
