/* Unwinds a thread that is holding still, stopped or asleep, from its live memory. There is no
 * limit on the size of the stack. */
#pragma once

#include "ptop/sample/backend.h"

/* Appends to sampling->stack. */
void capture_stack(struct sampling *sampling, struct thread *thread, struct registers registers);
