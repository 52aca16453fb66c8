/* A set of like events that covers the target: one for each CPU, on everything that runs there,
 * or one for each CPU and thread, which the threads and processes that it starts inherit. */
#pragma once

#include "ptop/base/interner.h"
#include "ptop/sample/perf_rings.h"
#include "ptop/target/target.h"

#define EVERY_TASK (-1)

struct perf_events {
	struct perf_event_attr attributes;
	bool cpu_wide;
	ARRAY(int) descriptors;
	struct interner armed; /* tids */
	struct interner ids;   /* the kernel's, which inherited copies share */
	ARRAY(pid_t) roots;    /* by id: the thread that the event was opened on */
};

/* Work is done in batches of threads or descriptors, so that rings can be read in between. */
#define PERF_BATCH 64U

/* Opens events on a batch of the threads that have none yet, and counts those in *added. */
bool perf_events_arm(struct perf_events *events, const struct perf_rings *rings,
                     const struct target *target, uint32_t *added, struct failure *why);
bool perf_events_close_batch(struct perf_events *events); /* false when none were left */
void perf_events_close(struct perf_events *events);
