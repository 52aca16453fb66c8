/* One run of the unwinder over one stack, as its parts share it. */
#pragma once

#include "ptop/unwind/rules.h"
#include "ptop/unwind/unwinder.h"

#define MAX_FRAME_SIZE (1 * MIB) /* for a frame pointer to be believed */

struct walk {
	struct unwinder *unwinder;
	const struct memory_map *map;
	struct stack_memory *memory;
	struct registers registers;
	const struct architecture *architecture;
	uint64_t code_mask; /* takes the signature off a return address */
	bool interrupted;   /* pc is the next instruction to run, not a return address */
};

static inline bool walk_read_word(struct walk *walk, uint64_t runtime_addr, uint64_t *value)
{
	return stack_memory_read(walk->memory, runtime_addr, walk->architecture->word_size, value);
}

/* Each replaces the registers with the caller's. `in_call`: the address is a call's last byte. */
bool walk_step_by_rule(struct walk *walk, const struct image *image, const struct rule *rule,
                       uint64_t elf_addr, bool in_call);
bool walk_step_without_table(struct walk *walk, const struct mapping *mapping, uint64_t elf_addr,
                             bool in_call);
/* A sleeping thread shows no fp, and a step by frame pointer may leave no sp. */
bool walk_recover_base(struct walk *walk, const struct image *image, const struct rule *rule,
                       uint64_t elf_addr);

struct rules *walk_rules(struct walk *walk, const struct image *image);
Elf *walk_elf(struct walk *walk, const struct mapping *mapping); /* may be NULL */
/* Whether an address is one that a call could have left on the stack. The callee is 0 when the
 * call is indirect. */
bool walk_follows_call(struct walk *walk, uint64_t runtime_addr, uint64_t *callee_runtime_addr);
/* During the call that returns to an address, how far above sp its maker keeps its own return
 * address; or NONE. */
uint32_t walk_return_slot(struct walk *walk, uint64_t return_runtime_addr);
