/* Acts on what the kernel writes into the rings: samples, and news of tasks and mappings. */
#pragma once

#include "ptop/sample/backend.h"
#include "ptop/sample/perf_events.h"

#define PERF_SAMPLE_FIELDS                                                                         \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CALLCHAIN |             \
	 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

struct perf_reader {
	struct sampling *sampling;
	const struct perf_events *clock; /* samples of any other event are dropped */
	uint32_t largest_copy;
	uint64_t deepest; /* the most bytes of stack that a sample has needed */
	/* Since the clock was last replaced: */
	uint64_t samples;

	bool outgrown; /* a stack did not fit in the copy */
	bool lost_news;
};

/* A perf_visitor, whose context is the reader. */
void perf_read_record(const struct perf_event_header *record, int64_t time_ns, int cpu,
                      void *context);
/* Carries each thread's unfinished period over to the next clock. */
void perf_reader_change_clock(struct perf_reader *reader, int64_t old_period_ns);
