/* Keeps a probe's placements in step with the code that the target has mapped. */
#pragma once

#include "ptop/sample/probe.h"

bool placement_covers(const struct placement *placement, const struct process *process);
/* Adds those that a process lacks, armed if the probe is. Returns how many it lacked. */
uint32_t placements_add(struct probe *probe, struct process *process);
void placements_drop_stale(struct probe *probe);
void placements_drop_all(struct probe *probe);

void placements_arm(struct probe *probe);
void placements_disarm(struct probe *probe);
void placements_read(struct probe *probe);               /* so that the toll is up to date */
struct observation placements_take(struct probe *probe); /* all since the last taking */
