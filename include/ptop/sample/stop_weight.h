/* Weighs a stop so that a thread's samples add up to its CPU time, and favour no part of its work.
 */
#pragma once

#include "ptop/sample/backend.h"

struct stop_weights {
	int64_t usual_ns;   /* the mean step between two samples; 0 before the first */
	uint32_t smoothing; /* how many steps that is the mean of */
	int64_t unpaid_ns;  /* what it owed the ledger after its last sample */
	uint32_t in_turns;  /* for how many more samples it is taken to work in turns */
	uint64_t samples;   /* while it has */
	int64_t excess_ns;  /* of their weights over their ticks' intervals */
};

void stop_weights_note_sleep(struct stop_weights *weights);
/* Enters the stack in hand, from a tick that stands for `interval_ns`. */
void stop_weights_add_sample(struct stop_weights *weights, struct sampling *sampling,
                             struct thread *thread, int64_t interval_ns);
