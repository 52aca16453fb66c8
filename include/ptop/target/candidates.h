/* The processes that the user may pick from. */
#pragma once

#include "ptop/base/memory.h"

#include <sys/types.h>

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
