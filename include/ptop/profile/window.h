/* A window is a snapshot seen through a lens: the weight of each stack over some stretch of time,
 * decayed or not. Every query starts from one. */
#pragma once

#include "ptop/profile/snapshot.h"

enum grouping {
	GROUP_FUNCTIONS,
	GROUP_MODULES,
	GROUP_FILES
};

/* How frames are merged into rows. It changes no sample. */
struct taming {
	enum grouping grouping;
	bool merge_templates;
	bool fold_libraries; /* time in system libraries and headers goes to their callers */
};

enum scope {
	SCOPE_ALL,
	SCOPE_PROCESS,
	SCOPE_THREAD
};

/* An all-zero lens shows the CPU time of the whole run. */
struct lens {
	int64_t from_ns;
	int64_t to_ns;        /* 0 for the end */
	int64_t half_life_ns; /* 0 for no decay */
	bool wall;
	enum scope scope;
	struct thread_label thread; /* the one in scope, or one of the process's */
	struct taming taming;
};

struct window {
	struct snapshot *snapshot;
	const struct catalog *catalog;
	const struct counts *counts;
	struct lens lens;
	struct cost *self, *total; /* by node */
	struct cost *location_self;
	struct cost sum;
	double cut_weight;
	uint64_t samples;
	bool *left_out;        /* by thread: out of scope, or idle */
	uint32_t idle_threads; /* left out of wall time */
	struct tamed *tamed;   /* holds the catalog when the lens changes it */
};

struct window *window_create(struct snapshot *snapshot, struct lens lens);
void window_destroy(struct window *window); /* accepts NULL */

/* How much of a slice's weight counts: 0 outside the window, less than 1 when decayed. */
double window_slice_factor(const struct window *window, const struct slice *slice);

static inline bool window_includes(const struct window *window, const struct entry *entry)
{
	return (window->lens.wall || entry->state == STATE_RUNNING) &&
	       !window->left_out[entry->thread];
}

/* Goes through the entries that a window includes, oldest slice first. */
struct entry_cursor {
	const struct window *window;
	int64_t from_ns, to_ns, half_life_ns; /* as in a lens */
	const struct slice *slice;
	double factor; /* of the slice */
	const struct entry *entry, *slice_end;
};

struct entry_cursor window_entries(const struct window *window);
/* The window's threads and states over another stretch of time, undecayed. */
struct entry_cursor window_entries_between(const struct window *window, int64_t from_ns,
                                           int64_t to_ns);
/* By value, so that a loop keeps its cursor in registers. Past the last slice, `entry` is NULL. */
struct entry_cursor entry_cursor_next_slice(struct entry_cursor cursor);

static inline bool entry_cursor_next(struct entry_cursor *cursor)
{
	do {
		if (!cursor->entry || ++cursor->entry == cursor->slice_end)
			*cursor = entry_cursor_next_slice(*cursor);
	} while (cursor->entry && !window_includes(cursor->window, cursor->entry));
	return cursor->entry;
}

/* The lens, with the range and decay of the window that a file was saved from. */
struct lens window_stretch(const struct window *window);
int64_t window_end_ns(const struct window *window);
double window_span_ns(const struct window *window); /* its length, decayed as its weights are */
double window_percent(const struct window *window, double weight);
/* How far the true share may lie from this one, in points, 19 times out of 20. */
double window_error_percent(const struct window *window, struct cost cost);
/* Whether weights are nanoseconds, and not a count of what the run's unit names. */
static inline bool weighs_time(const struct window *window)
{
	return !window->snapshot->run.unit[0];
}

/* Other tools' files may not say how many samples are behind a weight. */
static inline bool has_error_bars(const struct window *window)
{
	return window->sum.square > 0;
}

/* Whether a share rests on too few samples to mean much. */
bool window_is_thin(const struct window *window, struct cost cost);

/* Why a window holds no time, as a sentence. */
const char *window_why_empty(const struct window *window);
/* Whether a window of CPU time misses most of what the target does, which is to wait. */
bool window_is_mostly_waiting(const struct window *window);
