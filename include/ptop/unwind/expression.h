/* The slow path: evaluates the DWARF expressions that unwind tables use for signal frames, PLT
 * entries and realigned stacks. */
#pragma once

#include "ptop/unwind/architecture.h"
#include "ptop/unwind/stack_memory.h"

#include <elfutils/libdw.h>

/* Turns a frame's registers into its caller's. False when an input is missing. */
bool expression_step(Dwarf_Frame *frame, struct registers *registers, struct stack_memory *memory);
