/* What fits. Events that new threads inherit cost one for each thread and CPU, in descriptors,
 * kernel memory and the time to start a thread. Past a limit, threads go solo: each has one event,
 * and a ring of its own that is sized by how busy it is. */
#pragma once

#include "ptop/base/memory.h"

#include <unistd.h>

#define QUIET_RING MAX(32 * KIB, (size_t)getpagesize())

struct perf_limits {
	uint64_t cpus;
	uint64_t descriptors; /* that events may take */
	size_t locked;        /* bytes that rings may take */
};

/* The busiest threads get the first kind of ring, the next ones the second, and the rest none. */
struct solo_plan {
	uint32_t busy, quiet;
	size_t busy_ring;
};

struct perf_limits perf_limits_read(void);
size_t perf_ring_footprint(size_t size); /* with its header page */

/* Whether inherited events can be opened on that many threads, beside the set that they replace. */
bool perf_plan_can_open(const struct perf_limits *limits, uint64_t threads);
/* Whether those already open can stay, now that there are that many threads with copies. */
bool perf_plan_can_keep(const struct perf_limits *limits, uint64_t threads);
struct solo_plan perf_plan_solo(const struct perf_limits *limits, uint32_t threads, uint32_t busy);
