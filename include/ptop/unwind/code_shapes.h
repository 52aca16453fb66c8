/* What the unwinder reads from a processor's instructions, where tables or registers are missing.
 * Each function accepts a NULL file. */
#pragma once

#include "ptop/unwind/effect.h"
#include "ptop/unwind/rules.h"

struct code_shapes {
	/* Steps past one instruction. False at the end, and for what no compiler emits. */
	bool (*read_effect)(struct cursor *code, unsigned word_size, struct effect *effect);
	/* Sets *callee_elf_addr to 0 for an indirect call. */
	bool (*follows_call)(Elf *elf, uint64_t return_elf_addr, uint64_t *callee_elf_addr);
	/* Whether an instruction that sets fp ends here, and how far above sp it then points. */
	bool (*follows_frame_setup)(struct rules *rules, const struct architecture *architecture,
	                            uint64_t elf_addr, int64_t *depth);
	/* At the code that returns from a signal, how far above sp the saved registers are;
	 * otherwise 0. */
	uint64_t (*signal_context)(Elf *elf, unsigned word_size, uint64_t elf_addr);
	/* In code that is never seen to return, whether this is musl's call to main or to a
	 * thread's function. */
	bool (*starts_thread)(Elf *elf, uint64_t return_elf_addr);
	/* Whether it lies at a clone call, where parent and child share code but no table. */
	bool (*follows_clone)(Elf *elf, uint64_t elf_addr);
};

extern const struct code_shapes x86_shapes, aarch64_shapes;
