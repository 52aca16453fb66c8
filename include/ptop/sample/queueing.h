/* Tells a thread's waits for a CPU after a sleep from those after a preemption. The kernel gives
 * only their sum, and how often the thread has slept. */
#pragma once

#include "ptop/target/target.h"

struct queueing {
	struct task_times last;
	bool has_counted;
	uint64_t wakings;              /* the sleeps that had ended by then */
	int64_t turn_ns, long_turn_ns; /* CPU time since the last of them; and the most of late */
};

struct queued_time {
	int64_t waking_ns, preempted_ns;
	int64_t unplaced_ns; /* no stack that ptop sees is known to be the one that waited */
	int64_t wakings;
};

/* Divides the waits since the last call. `was_asleep` says that it was seen asleep then. */
struct queued_time queueing_divide(struct queueing *queueing, const struct thread *thread,
                                   struct task_times times, bool was_asleep, bool is_asleep);
