#include "ptop/unwind/frame_size.h"

#include "ptop/unwind/code_shapes.h"

#define FUNCTION_REACH (256 * KIB)

struct sweep {
	int64_t depth;        /* of sp below fp; negative once fp has been popped */
	int64_t branch_depth; /* at the latest jump, which is how code after a return is reached */
	int64_t limit_depth;
	uint64_t next_elf_addr, furthest_elf_addr;
	bool varies, has_jump_table;
};

static void follow_stack(struct sweep *sweep, struct effect effect)
{
	if (effect.kind == EFFECT_ADD || effect.kind == EFFECT_LOAD || effect.kind == EFFECT_STORE)
		sweep->depth -= effect.amount;
	else if (effect.kind == EFFECT_FROM_FP)
		sweep->depth = -effect.amount;
	else if (effect.kind == EFFECT_SET_LIMIT)
		sweep->limit_depth = sweep->depth - effect.amount;
	else if (effect.kind == EFFECT_ADD_TO_LIMIT)
		sweep->limit_depth -= effect.amount;
	else if (effect.kind == EFFECT_REACH_LIMIT)
		sweep->depth = sweep->limit_depth;
	sweep->varies |= effect.kind == EFFECT_VARIES;
}

/* Returns whether the function is known to go on after this instruction. */
static bool follow_flow(struct sweep *sweep, struct effect effect)
{
	bool jumps = effect.kind == EFFECT_JUMP || effect.kind == EFFECT_INDIRECT_JUMP;
	if ((jumps || effect.kind == EFFECT_BRANCH) && sweep->depth >= 0) {
		sweep->branch_depth = sweep->depth;
		sweep->has_jump_table |= effect.kind == EFFECT_INDIRECT_JUMP;
		sweep->furthest_elf_addr = MAX(sweep->furthest_elf_addr,
		                               sweep->next_elf_addr + (uint64_t)effect.amount);
	}
	if (!jumps && effect.kind != EFFECT_RETURN)
		return true;
	sweep->depth = sweep->branch_depth;
	return sweep->next_elf_addr <= sweep->furthest_elf_addr;
}

uint32_t frame_size_find(struct rules *rules, const struct architecture *architecture,
                         uint64_t elf_addr)
{
	uint64_t start = elf_addr;
	int64_t depth;
	while (!architecture->shapes->follows_frame_setup(rules, architecture, start, &depth) ||
	       rules_find(rules, architecture, start - 1)->cfa_register != architecture->sp)
		if (elf_addr - --start > FUNCTION_REACH)
			return NONE;

	struct bytes bytes = elf_file_bytes_at(rules_elf(rules), start);
	bytes.size = MIN(bytes.size, 2 * FUNCTION_REACH);
	struct cursor code = cursor_at(bytes, 0);
	struct sweep sweep = {.depth = depth, .next_elf_addr = start};
	struct effect effect;
	int64_t size = -1;
	/* The sweep goes on past the address, since later code may call alloca and jump back.
	 * Another frame setup is the next function's, after a call that does not return. */
	while (architecture->shapes->read_effect(&code, architecture->word_size, &effect) &&
	       effect.kind != EFFECT_SET_FP) {
		if (sweep.next_elf_addr <= elf_addr)
			size = sweep.depth;
		sweep.next_elf_addr = start + bytes.size - code.left;
		follow_stack(&sweep, effect);
		if (!follow_flow(&sweep, effect) &&
		    (sweep.next_elf_addr > elf_addr || !sweep.has_jump_table))
			break;
	}
	bool reached = sweep.next_elf_addr > elf_addr;
	return reached && !sweep.varies && size >= 0 && size < NONE ? (uint32_t)size : NONE;
}
