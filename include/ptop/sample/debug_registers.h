/* x86 debug registers, set through ptrace. They outlive their tracer, and a hit then kills the
 * thread; so only a tracer that runs under shelter_run may set them. */
#pragma once

#include "ptop/base/failure.h"

#include <stdint.h>
#include <sys/types.h>

bool debug_registers_exist(void);
/* These three take a stopped thread. */
bool debug_registers_set(pid_t tid, const uint64_t *runtime_addrs, unsigned count);
bool debug_registers_caused_stop(pid_t tid);
/* Whether it may go untraced: no register is set, and no hit awaits delivery. */
bool debug_registers_are_clear(pid_t tid);
void debug_registers_forget(pid_t tid); /* exec has cleared them, or the thread has ended */

/* Clears them wherever they are set, and detaches from those threads. For shelter_run. */
void debug_registers_rescue(void);
/* Returns what a hit costs, or 0 with the reason. */
int64_t debug_registers_calibrate(struct failure *why);
