/* Turns a process's executable mappings into images: the very files that it mapped, wherever
 * their paths now lead. */
#pragma once

#include "ptop/target/target.h"

struct mapped_range {
	uint64_t start, end, file_offset;
	uint64_t device, inode;
	const char *path;
	int64_t mapped_at_ns; /* by CLOCK_REALTIME; 0 when it is known to be mapped now */
};

void mappings_add(struct target *target, struct process *process, struct mapped_range range);
void mappings_read(struct target *target, struct process *process); /* from /proc */
/* Reads them again unless that was just done, and says whether it did. */
bool mappings_reread(struct target *target, struct process *process, int64_t now);
