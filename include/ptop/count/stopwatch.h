/* Matches returns with calls, by thread and stack pointer, and keeps the times between them. An
 * all-zero stopwatch is ready. */
#pragma once

#include "ptop/base/interner.h"
#include "ptop/count/match.h"
#include "ptop/profile/reading.h"

#define STEPS_IN_A_CLASS 64

/* A thread's passing of a site. */
struct passage {
	uint32_t tid;
	uint64_t sp;
	int64_t time_ns;
	int64_t cost_ns; /* of a hit */
};

struct open_call {
	uint64_t sp;
	int64_t entered_ns; /* by a clock that stands still for the thread's hits */
};

struct call_stack {
	ARRAY(struct open_call) calls;
	int64_t probed_ns;
};

struct stopwatch {
	struct interner tids;
	ARRAY(struct call_stack) stacks;
	struct call_times times;
	ARRAY(uint64_t) steps; /* calls by class, then by step within it */
};

void stopwatch_note(struct stopwatch *stopwatch, const struct site *site, struct passage passage);
/* Forgets the calls under way, when their returns will not be seen. */
void stopwatch_interrupt(struct stopwatch *stopwatch, bool as_unfinished);
struct call_times stopwatch_read(const struct stopwatch *stopwatch);
void stopwatch_deinit(struct stopwatch *stopwatch);
