/* A window is a snapshot seen through a lens: the weight of each stack over some stretch of time,
 * decayed or not. Every query starts from one. */
#pragma once

#include "ptop/profile/snapshot.h"

/* An all-zero lens shows the CPU time of the whole run. */
struct lens {
	int64_t from_ns;
	int64_t half_life_ns; /* 0 for no decay */
	bool wall;
};

struct window {
	struct snapshot *snapshot;
	const struct catalog *catalog;
	const struct counts *counts;
	struct lens lens;
	struct cost *self, *total; /* by node */
	struct cost sum;
	double cut_weight;
	uint64_t samples;
	bool *idle;            /* by thread: left out of wall time */
	uint32_t idle_threads; /* how many were */
};

struct window *window_create(struct snapshot *snapshot, struct lens lens);
void window_destroy(struct window *window); /* accepts NULL */

/* How much of a slice's weight counts: 0 outside the window, less than 1 when decayed. */
double window_slice_factor(const struct window *window, const struct slice *slice);
bool window_includes(const struct window *window, const struct entry *entry);

double window_percent(const struct window *window, double weight);
/* How far the true share may lie from this one, in points, 19 times out of 20. */
double window_error_percent(const struct window *window, struct cost cost);
/* Whether a share rests on too few samples to mean much. */
bool window_is_thin(const struct window *window, struct cost cost);

/* Why a window holds no time, as a sentence. */
const char *window_why_empty(const struct window *window);
/* Whether a window of CPU time misses most of what the target does, which is to wait. */
bool window_is_mostly_waiting(const struct window *window);
