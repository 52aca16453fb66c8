/* A profile at one moment. It never changes once published, so any thread may read it; views and
 * writers see nothing else. Function and file numbers mean the same in all snapshots of a run that
 * are held at one time. */
#pragma once

#include "ptop/profile/catalog.h"
#include "ptop/profile/counts.h"
#include "ptop/profile/reading.h"

#include <stdatomic.h>

/* What there is to say about a run beside its samples. */
struct run_info {
	char command[1024];
	pid_t pid;
	uint32_t process_count, thread_count; /* alive now */
	char backend[16];
	char unit[32];          /* what the weights count; empty for nanoseconds */
	char passed_over[1024]; /* why earlier backends were not used, a line for each */
	char progress[128];     /* the debug info being read or fetched */
	double rate_hz;         /* samples for each second that a thread runs */
	uint64_t lost;
	int64_t charged_ns; /* CPU time by the kernel's own clocks */
	struct { /* the window that a file was saved from, whose decay is in its weights */
		int64_t from_ns, to_ns, half_life_ns;
		uint32_t idle_threads;
	} saved;
	bool wall; /* waiting is being sampled too */
	bool started, ended;
};

struct snapshot {
	atomic_uint holders;
	struct run_info run;
	struct counts counts;
	struct catalog catalog;
	struct readings readings;
	bool detailed; /* every location has its inlined calls and lines */
};

struct snapshot *snapshot_create(void);
struct snapshot *snapshot_hold(struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot); /* accepts NULL */

/* The first's numbers with the names of the second, a later snapshot of the same run. */
struct snapshot *snapshot_rename(const struct snapshot *numbers, const struct snapshot *names);

/* Mean CPU use over a stretch of the run, in cores. */
double snapshot_cpu_use(const struct snapshot *snapshot, int64_t from_ns, int64_t to_ns);
