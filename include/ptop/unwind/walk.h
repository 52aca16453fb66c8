/* One run of the unwinder over one stack, as its parts share it. */
#pragma once

#include "ptop/unwind/rules.h"
#include "ptop/unwind/unwinder.h"

struct walk {
	struct unwinder *unwinder;
	const struct memory_map *map;
	struct stack_memory *memory;
	struct registers registers;
	const struct architecture *architecture;
	uint64_t code_mask; /* takes the signature off a return address */
	bool interrupted;   /* pc is the next instruction to run, not a return address */
};

Elf *walk_elf(struct walk *walk, const struct mapping *mapping); /* may be NULL */
/* Whether an address is one that a call could have left on the stack. The callee is 0 when the
 * call is indirect. */
bool walk_follows_call(struct walk *walk, uint64_t runtime_addr, uint64_t *callee_runtime_addr);
/* During the call that returns to an address, how far above sp its maker keeps its own return
 * address; or NONE. */
uint32_t walk_return_slot(struct walk *walk, uint64_t return_runtime_addr);
