/* The few x86 instruction patterns that the unwinder looks for where tables or registers are
 * missing. Each accepts a NULL file. */
#pragma once

#include "ptop/unwind/rules.h"

/* Sets *callee_elf_addr to 0 for an indirect call. */
bool code_follows_call(Elf *elf, uint64_t return_elf_addr, uint64_t *callee_elf_addr);
/* At the code that returns from a signal, how far above sp the saved registers are; otherwise 0. */
uint64_t code_signal_context(Elf *elf, const struct architecture *architecture, uint64_t elf_addr);
/* In code that is never seen to return, whether this is musl's call to main or a thread's function.
 */
bool code_starts_thread(Elf *elf, uint64_t return_elf_addr);
/* Whether it lies at glibc's clone system call, where parent and child share code but no table. */
bool code_follows_clone(Elf *elf, uint64_t elf_addr);
