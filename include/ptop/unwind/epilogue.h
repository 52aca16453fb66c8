/* Makes a rule for code that has no unwind table, as most of musl has none, by following the code
 * from an address to a return and noting what it takes off the stack. */
#pragma once

#include "ptop/unwind/rules.h"

/* `elf_addr` is the next instruction to run. The rule is left alone when no return is found. */
void epilogue_infer_rule(Elf *elf, const struct architecture *architecture, uint64_t elf_addr,
                         bool follows_call, struct rule *rule);
