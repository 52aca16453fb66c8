/* Works out where a frame lies when the register that its rule starts from is not known. */
#include "ptop/unwind/frame_size.h"
#include "ptop/unwind/walk.h"

static uint32_t frame_size_at(struct walk *walk, const struct image *image, uint64_t elf_addr)
{
	struct unwinder *unwinder = walk->unwinder;
	struct rules *rules = walk_rules(walk, image);
	uint32_t index =
	        interner_add(&unwinder->sized_frames, key_pair(image->module, (uint32_t)elf_addr));
	if (index == unwinder->frame_sizes.count)
		ARRAY_PUSH(unwinder->frame_sizes,
		           frame_size_find(rules, walk->architecture, elf_addr));
	return unwinder->frame_sizes.items[index];
}

uint32_t walk_return_slot(struct walk *walk, uint64_t return_runtime_addr)
{
	const struct architecture *architecture = walk->architecture;
	const struct mapping *mapping = memory_map_find(walk->map, return_runtime_addr - 1);
	if (!mapping || mapping->image->is_jit)
		return NONE;

	uint64_t elf_addr = return_runtime_addr - 1 - mapping->bias;
	struct rules *rules = walk_rules(walk, mapping->image);
	const struct rule *rule = rules_find(rules, architecture, elf_addr);
	if (rule->kind == RULE_NONE)
		rule = rules_infer(rules, architecture, elf_addr, true);
	if (rule->kind != RULE_COMPACT || rule->link)
		return NONE;
	uint32_t base = rule->cfa_register == architecture->sp
	                        ? 0
	                        : frame_size_at(walk, mapping->image, elf_addr);
	return base == NONE
	               ? NONE
	               : base + (uint32_t)rule->cfa_offset + (uint32_t)rule->saved[0].cfa_offset;
}

/* Whether a saved frame pointer, with a return address above it, can lie there. */
static bool is_frame_record(struct walk *walk, uint64_t fp)
{
	uint64_t return_addr, callee;
	return walk_read_word(walk, fp + walk->architecture->word_size, &return_addr) &&
	       walk_follows_call(walk, return_addr, &callee);
}

static void recover_frame_pointer(struct walk *walk, const struct image *image, uint64_t elf_addr)
{
	uint32_t size = frame_size_at(walk, image, elf_addr);
	uint64_t fp = walk->registers.values[walk->architecture->sp] + size;
	if (size != NONE && is_frame_record(walk, fp))
		registers_set(&walk->registers, walk->architecture->fp, fp);
}

/* fp points at the slot where the rule says that the caller's is saved. */
static void recover_stack_pointer(struct walk *walk, const struct rule *rule)
{
	const struct architecture *architecture = walk->architecture;
	uint64_t fp = walk->registers.values[architecture->fp];
	for (unsigned i = 0; i < rule->saved_count; i++) {
		uint64_t sp = fp - (uint64_t)rule->saved[i].cfa_offset - (uint64_t)rule->cfa_offset;
		if (rule->saved[i].number == architecture->fp &&
		    sp - walk->registers.values[architecture->sp] <= MAX_FRAME_SIZE &&
		    is_frame_record(walk, fp))
			registers_set(&walk->registers, architecture->sp, sp);
	}
}

bool walk_recover_base(struct walk *walk, const struct image *image, const struct rule *rule,
                       uint64_t elf_addr)
{
	if (rule->cfa_register == walk->architecture->fp)
		recover_frame_pointer(walk, image, elf_addr);
	else if (rule->cfa_register == walk->architecture->sp)
		recover_stack_pointer(walk, rule);
	return registers_know(&walk->registers, rule->cfa_register);
}
