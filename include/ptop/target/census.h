/* Who is there now, for lists on the screen. It reads /proc, and is safe on any thread. */
#pragma once

#include "ptop/profile/counts.h"

/* Gives each thread its state, and adds those of the same processes that have no samples. */
void census_take(struct counts *counts, pid_t first_pid);

struct candidate_process {
	pid_t pid;
	uid_t owner;
	uint32_t thread_count;
	int64_t cpu_ns;
	double cpu_use; /* in cores, since the last listing */
	char *command;
};

struct candidates {
	ARRAY(struct candidate_process) processes; /* by pid */
	int64_t listed_at_ns;
};

/* Replaces the list with the processes that this user may profile. */
void candidates_refresh(struct candidates *candidates);
void candidates_deinit(struct candidates *candidates);
