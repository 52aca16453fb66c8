/* Steps out of code that no unwind table covers, by what the code and the stack look like. */
#include "ptop/unwind/code_shapes.h"
#include "ptop/unwind/walk.h"

#define PLT_ENTRY_SIZE 16

Elf *walk_elf(struct walk *walk, const struct mapping *mapping)
{
	return mapping->image->is_jit ? NULL : rules_elf(walk_rules(walk, mapping->image));
}

bool walk_follows_call(struct walk *walk, uint64_t runtime_addr, uint64_t *callee_runtime_addr)
{
	runtime_addr &= walk->code_mask;
	const struct mapping *mapping = memory_map_find(walk->map, runtime_addr - 1);
	*callee_runtime_addr = 0;
	if (!mapping || mapping->image->is_jit)
		return mapping != NULL;

	uint64_t callee_elf_addr;
	bool follows = walk->architecture->shapes->follows_call(
	        walk_elf(walk, mapping), runtime_addr - mapping->bias, &callee_elf_addr);
	*callee_runtime_addr = callee_elf_addr ? callee_elf_addr + mapping->bias : 0;
	return follows;
}

static bool step_frame_pointer(struct walk *walk)
{
	const struct architecture *architecture = walk->architecture;
	uint64_t word = architecture->word_size;
	uint64_t fp = walk->registers.values[architecture->fp];
	uint64_t caller_fp, return_addr, callee;
	if (!registers_know(&walk->registers, architecture->fp) || fp % word ||
	    fp - walk->registers.values[architecture->sp] > MAX_FRAME_SIZE ||
	    !walk_read_word(walk, fp, &caller_fp) ||
	    !walk_read_word(walk, fp + word, &return_addr) ||
	    !walk_follows_call(walk, return_addr, &callee))
		return false;

	walk->registers.known = 0;
	registers_set(&walk->registers, architecture->fp, caller_fp);
	registers_set(&walk->registers, architecture->sp, fp + 2 * word);
	registers_set(&walk->registers, architecture->pc, return_addr);
	/* With a link register, the saved pair may lie anywhere in the frame: sp is a bound. */
	if (architecture->link)
		walk->registers.known &= ~REGISTER_BIT(architecture->sp);
	return true;
}

/* An x86 leaf that has pushed nothing: a PLT entry, or assembly. Its return address is on top, and
 * is believed when the call there leads to within `reach` bytes before the address. */
static bool step_frameless(struct walk *walk, uint64_t runtime_addr, uint64_t reach)
{
	const struct architecture *architecture = walk->architecture;
	uint64_t sp = walk->registers.values[architecture->sp];
	uint64_t return_addr, callee;
	if (architecture->link || !walk_read_word(walk, sp, &return_addr) ||
	    !walk_follows_call(walk, return_addr, &callee) || runtime_addr - callee >= reach)
		return false;
	registers_set(&walk->registers, architecture->sp, sp + architecture->word_size);
	registers_set(&walk->registers, architecture->pc, return_addr);
	return true;
}

static bool step_to_root(struct walk *walk)
{
	registers_set(&walk->registers, walk->architecture->pc, 0);
	return true;
}

/* The child is told apart by the call's result, and has no caller. */
static bool is_new_thread(const struct walk *walk)
{
	const unsigned result = 0;
	return registers_know(&walk->registers, result) && walk->registers.values[result] == 0;
}

/* For signal return code that has no table: musl's, and that of some vDSOs. */
static bool step_signal_context(struct walk *walk, uint64_t offset)
{
	const struct architecture *architecture = walk->architecture;
	uint64_t context = walk->registers.values[architecture->sp] + offset;
	if (!registers_know(&walk->registers, architecture->sp))
		return false;
	walk->interrupted = true;
	for (unsigned i = 0; i < architecture->register_count; i++) {
		uint64_t value;
		if (!walk_read_word(
		            walk, context + architecture->signal_slot[i] * architecture->word_size,
		            &value))
			return false;
		registers_set(&walk->registers, i, value);
	}
	return true;
}

/* An inferred rule is believed when it leads to a return address. */
static bool step_inferred(struct walk *walk, const struct image *image, uint64_t elf_addr,
                          bool in_call)
{
	const struct rule *rule =
	        rules_infer(walk_rules(walk, image), walk->architecture, elf_addr, in_call);
	struct registers before = walk->registers;
	uint64_t callee;
	if (rule->kind == RULE_COMPACT && walk_step_by_rule(walk, image, rule, elf_addr, in_call) &&
	    walk_follows_call(walk, walk->registers.values[walk->architecture->pc], &callee))
		return true;
	walk->registers = before;
	return false;
}

bool walk_step_without_table(struct walk *walk, const struct mapping *mapping, uint64_t elf_addr,
                             bool in_call)
{
	if (mapping->image->is_jit)
		return step_frame_pointer(walk);

	const struct code_shapes *shapes = walk->architecture->shapes;
	Elf *elf = walk_elf(walk, mapping);
	uint64_t context_offset =
	        shapes->signal_context(elf, walk->architecture->word_size, elf_addr + in_call);
	if (context_offset)
		return step_signal_context(walk, context_offset);
	bool clones = !in_call && shapes->follows_clone(elf, elf_addr);
	if (clones && is_new_thread(walk))
		return step_to_root(walk);
	return (!in_call && step_frameless(walk, elf_addr + mapping->bias,
	                                   clones ? UINT64_MAX : PLT_ENTRY_SIZE)) ||
	       step_inferred(walk, mapping->image, elf_addr, in_call) ||
	       (in_call && shapes->starts_thread(elf, elf_addr + 1) ? step_to_root(walk)
	                                                            : step_frame_pointer(walk));
}
