/* Works out a frame pointer from the stack pointer, for a sleeping thread, which shows only sp and
 * pc. Searching the stack instead would find frames left over from earlier calls. */
#pragma once

#include "ptop/unwind/rules.h"

/* The distance from sp up to fp at an address, by following the function's instructions. NONE when
 * it varies (alloca, realignment) or the code cannot be followed. */
uint32_t frame_size_find(struct rules *rules, const struct architecture *architecture,
                         uint64_t elf_addr);
