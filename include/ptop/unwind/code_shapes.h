/* The few x86 instruction patterns that the unwinder looks for where tables or registers are
 * missing. Each accepts a NULL file. */
#pragma once

#include "ptop/unwind/rules.h"

/* Sets *callee_elf_addr to 0 for an indirect call. */
bool code_follows_call(Elf *elf, uint64_t return_elf_addr, uint64_t *callee_elf_addr);
bool code_returns_from_signal(Elf *elf, const struct architecture *architecture, uint64_t elf_addr);
/* Where a signal frame keeps a register, from sp at the signal return code. */
uint64_t code_signal_context_offset(unsigned number);
/* Whether the address lies in the few instructions that follow a clone system call. */
bool code_starts_thread(Elf *elf, uint64_t elf_addr);

struct prologue {
	uint64_t function_elf_addr;
	uint64_t frame_size; /* from sp up to fp, once the prologue has run */
	uint64_t slack;      /* how much more pushed arguments or alloca may have taken */
};

/* For an address in a function that keeps a frame pointer. */
bool code_find_prologue(struct rules *rules, const struct architecture *architecture,
                        uint64_t elf_addr, struct prologue *prologue);
