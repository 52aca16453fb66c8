/* Wall time: samples where threads sleep, and measures how long they wait for a CPU. It only reads
 * /proc and the sleepers' stacks, so it wakes nobody, and it runs beside any backend. */
#pragma once

#include "ptop/sample/backend.h"
#include "ptop/sample/jitter.h"

struct waits {
	struct jitter clock;
	int64_t flushed_ns;
};

/* Returns when to call again. */
int64_t waits_tick(struct waits *waits, struct sampling *sampling, int64_t now);
void waits_finish(struct waits *waits, struct sampling *sampling);
