/* Reads where a thread sleeps, and what it waits in, without waking it. */
#pragma once

#include "ptop/sample/backend.h"

/* Into the stack in hand, with the wait as its leaf. False when the thread ran meanwhile: the stack
 * is then the call alone, under MARKER_BLOCKED. */
bool sleep_stack_read(struct sampling *sampling, struct thread *thread,
                      const struct task_call *call);
