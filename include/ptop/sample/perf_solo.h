/* Samples a crowd of threads with one event and one ring for each, whatever the number of CPUs.
 * Nothing is inherited, so starting a thread costs the target nothing. Busy threads get large
 * rings, and where there are not enough rings to go round, those that have been idle longest go
 * without. */
#pragma once

#include "ptop/sample/perf_plan.h"
#include "ptop/sample/perf_records.h"

struct perf_solo {
	struct perf_reader *reader; /* its clock has the settings for new events */
	struct perf_rings *rings;
	struct perf_limits limits;
	struct solo_plan plan;
	bool has_begun;
	int64_t reviewed_ns, looked_ns, next_change_ns;
	int error; /* why a thread last went without */
};

/* Watches the threads for a moment, to learn which are busy, and makes the first plan. */
void perf_solo_survey(struct perf_solo *solo);
/* Hands out rings afresh if the threads or the clock have changed. It may drain the rings. */
void perf_solo_review(struct perf_solo *solo, int64_t now);
void perf_solo_close(struct perf_solo *solo);
