/* Which of the target's threads are there now, for the screen. It reads /proc, and is safe on any
 * thread. */
#pragma once

#include "ptop/profile/counts.h"

/* Gives each thread its state, and adds those of the same processes that have no samples. */
void census_take(struct counts *counts, pid_t first_pid);
