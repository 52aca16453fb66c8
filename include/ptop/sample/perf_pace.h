/* Chooses the sample clock's period and stack copy, and says when to choose again. The period is
 * random, so that it cannot lock to periodic work; the copy fits the target; and the two together
 * leave the rings room for ptop to be late. */
#pragma once

#include "ptop/sample/perf_records.h"

struct event_reading {
	int64_t at_ns, busy_ns, count;
};

struct perf_pace {
	struct perf_reader *reader;
	bool sees_kernel;
	int64_t period_ns; /* the mean that is aimed at */
	size_t ring_size;
	uint64_t clocks; /* so far */
	int64_t opened_ns, replaced_ns;
	struct ledger at_replacement;
	int64_t events_per_sample; /* 0 when not known */
	struct event_reading measured;
};

enum perf_verdict {
	PERF_CLOCK_FINE,
	PERF_CLOCK_SERVED, /* replace it if that is easy */
	PERF_CLOCK_WRONG,
};

void perf_pace_init(struct perf_pace *pace, struct perf_reader *reader, bool sees_kernel);
int64_t perf_pace_shortest_ns(const struct perf_pace *pace); /* the period to size rings for */
void perf_pace_set_ring(struct perf_pace *pace, size_t ring_size);

/* Starts a new term, and sets the ledger's period. */
struct perf_event_attr perf_pace_next_clock(struct perf_pace *pace);
bool perf_pace_term_is_over(const struct perf_pace *pace, int64_t now);
/* `events` is how many a replacement would have to open. */
enum perf_verdict perf_pace_review(struct perf_pace *pace, uint64_t events, int64_t now);

/* A prime near the mean, or 0 when the mean is too small to leave a choice. */
int64_t perf_period_of_events(struct random *random, int64_t mean);
