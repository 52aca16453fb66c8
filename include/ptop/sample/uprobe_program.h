/* The BPF program that runs at each uprobe, and what it leaves for ptop to read. */
#pragma once

#include "ptop/base/failure.h"

#include <stddef.h>
#include <stdint.h>

struct uprobe_totals {
	uint64_t hits;
	int64_t count;
	uint64_t lost; /* passages for which the ring had no room */
};

/* A site's cookie holds its number in the high half, and its weight in the low. */
struct uprobe_passage {
	uint64_t cookie, sp, pid_and_tid, time_ns;
};

struct uprobe_program {
	int descriptor, totals, ring; /* ring is -1 unless passages are recorded */
	void *consumer, *producer;
};

/* Close it even when this fails. */
bool uprobe_program_load(struct uprobe_program *program, bool records, struct failure *why);
void uprobe_program_close(struct uprobe_program *program);
/* Places it in one process. Returns a descriptor whose closing removes it, or -1. */
int uprobe_program_attach(const struct uprobe_program *program, int pid, const char *path,
                          const uint64_t *file_offsets, const uint64_t *cookies, uint32_t count);
struct uprobe_totals uprobe_program_totals(const struct uprobe_program *program);
bool uprobe_program_take(struct uprobe_program *program, struct uprobe_passage *passage);
