/* Acts on what the kernel writes into the rings: samples, and news of tasks and mappings. */
#pragma once

#include "ptop/sample/backend.h"
#include "ptop/sample/perf_events.h"

#define PERF_SAMPLE_FIELDS                                                                         \
	(PERF_RECORD_FIELDS | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |                      \
	 PERF_SAMPLE_STACK_USER)

struct perf_reader {
	struct sampling *sampling;
	const struct perf_events
	        *clock; /* in CPUs' rings, samples of any other event are dropped */
	uint32_t largest_copy;
	uint64_t deepest;  /* the most bytes of stack that a sample has needed */
	bool lost_news;    /* since the target was last scanned */
	uint64_t gaps;     /* stretches of lost records */
	bool hears_others; /* the rings take records of other programs too */
	bool is_starting;  /* the profile has not begun, so only news counts */

	/* Since the clock was last replaced: */
	uint64_t samples;
	uint64_t outgrown; /* stacks that did not fit in its copy */
};

struct perf_thread {
	pid_t root; /* a thread can inherit events and be armed too; only one set counts */
	uint64_t cpus;
	uint32_t recent_cuts;
	int64_t next_offer_ns, offer_pause_ns; /* of the thread to stops */
	int64_t carried_ns;
	ARRAY(int64_t) periods; /* by CPU: the one now running, in frequency mode */

	/* When threads go solo: */
	struct perf_ring *ring;
	uint64_t samples; /* since the last review */
	int64_t reviewed_cpu_ns;
	double recent_ns; /* its CPU time, decayed */
	bool is_known;
};

struct perf_thread *perf_thread(struct thread *thread);

void perf_reader_drain(struct perf_reader *reader, struct perf_rings *rings, int64_t until_ns);
void perf_reader_begin(struct perf_reader *reader, struct perf_rings *rings);
/* Carries each thread's unfinished period over to the next clock. */
void perf_reader_change_clock(struct perf_reader *reader);
