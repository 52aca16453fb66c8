#include "ptop/unwind/epilogue.h"

#include "ptop/base/interner.h"
#include "ptop/unwind/code_shapes.h"

#define MAX_INSTRUCTIONS 4000
#define MAX_FRAME_SIZE INT16_MAX
#define NO_CALL INT64_MIN

/* Offsets are from sp at the starting address. */
struct path {
	uint64_t elf_addr;
	int64_t sp, highest_sp, sp_at_call;
	enum effect_kind previous; /* the last that was not EFFECT_NONE */
	uint64_t restored, stored; /* a bit for each register */
	int32_t slots[MAX_REGISTERS], stored_slots[MAX_REGISTERS];
	bool link_lost; /* a call has overwritten what the link register held at the start */
};

struct search {
	Elf *elf;
	const struct architecture *architecture;
	ARRAY(struct path) untried;
	struct interner seen;
};

static void load(const struct architecture *architecture, struct path *path, unsigned number,
                 int64_t slot)
{
	/* A slot that was filled on the way here holds nothing yet. */
	if (path->stored >> number & 1 && path->stored_slots[number] == slot) {
		path->restored &= ~REGISTER_BIT(number);
		path->link_lost &= number != architecture->link;
	} else if (slot >= path->highest_sp) {
		path->restored |= REGISTER_BIT(number);
		path->slots[number] = (int32_t)slot;
	}
}

/* False when a lost link is saved, which is the start of the next function. */
static bool transfer(const struct architecture *architecture, struct path *path,
                     struct effect effect)
{
	for (unsigned i = 0; i < effect.count; i++) {
		unsigned number = effect.numbers[i];
		int64_t slot = path->sp + effect.offset + (int64_t)i * architecture->word_size;
		if (effect.kind == EFFECT_LOAD) {
			load(architecture, path, number, slot);
		} else if (number == architecture->link && path->link_lost &&
		           !(path->restored >> number & 1)) {
			return false;
		} else if (!((path->stored | path->restored) >> number & 1)) {
			path->stored |= REGISTER_BIT(number);
			path->stored_slots[number] = (int32_t)slot;
		}
	}
	path->sp += effect.amount;
	return true;
}

/* Returns whether the path goes on. */
static bool advance(struct search *search, struct path *path, struct effect effect)
{
	switch (effect.kind) {
	case EFFECT_ADD:
		path->sp += effect.amount;
		break;
	case EFFECT_LOAD:
	case EFFECT_STORE:
		if (!transfer(search->architecture, path, effect))
			return false;
		break;
	case EFFECT_CALL:
	case EFFECT_INDIRECT_CALL:
		path->link_lost = true;
		path->sp_at_call = MAX(path->sp_at_call, path->sp);
		break;
	case EFFECT_BRANCH:
		ARRAY_PUSH(search->untried, *path)->elf_addr += (uint64_t)effect.amount;
		break;
	case EFFECT_JUMP:
		path->elf_addr += (uint64_t)effect.amount;
		break;
	case EFFECT_INDIRECT_JUMP:
		/* One of its cases follows a switch, but anything follows a tail call. */
		if (path->previous != EFFECT_SUM)
			return false;
		break;
	case EFFECT_FROM_FP:
	case EFFECT_VARIES:
	case EFFECT_REACH_LIMIT:
	case EFFECT_TRAP:
		return false;
	default:
		break;
	}
	path->previous = effect.kind == EFFECT_NONE ? path->previous : effect.kind;
	path->highest_sp = MAX(path->highest_sp, path->sp);
	return true;
}

/* A call that never returns lets a path run on into the next function. That one's return is then at
 * the depth of the call, where a true one is higher, since calls are made on an aligned stack. */
static bool is_true_return(const struct architecture *architecture, const struct path *path)
{
	if (architecture->link && path->link_lost && !(path->restored >> architecture->link & 1))
		return false;
	return path->sp > path->sp_at_call && path->sp == path->highest_sp &&
	       path->sp < MAX_FRAME_SIZE - 8;
}

static bool reaches_return(struct search *search, struct path *path)
{
	for (uint32_t count = search->seen.keys.count;
	     count < MAX_INSTRUCTIONS && interner_add(&search->seen, path->elf_addr) == count;
	     count++) {
		struct bytes bytes = elf_file_bytes_at(search->elf, path->elf_addr);
		struct cursor code = cursor_at(bytes, 0);
		struct effect effect;
		if (!search->architecture->shapes->read_effect(
		            &code, search->architecture->word_size, &effect))
			return false;
		if (effect.kind == EFFECT_RETURN || effect.is_tail_call)
			return effect.amount == 0 && is_true_return(search->architecture, path);
		path->elf_addr += bytes.size - code.left;
		if (!advance(search, path, effect))
			return false;
	}
	return false;
}

static void write_rule(const struct architecture *architecture, const struct path *path,
                       struct rule *rule)
{
	unsigned link = architecture->link;
	int64_t cfa = path->sp + (link ? 0 : architecture->word_size);
	rule->kind = RULE_COMPACT;
	rule->cfa_register = (uint8_t)architecture->sp;
	rule->cfa_offset = (int32_t)cfa;
	if (!link || path->restored >> link & 1)
		rule_save(rule, architecture->pc, (link ? path->slots[link] : path->sp) - cfa);
	else
		rule->link = (uint8_t)link;
	for (unsigned i = 0; i < architecture->register_count; i++)
		if ((path->restored & architecture->callee_saved) >> i & 1)
			rule_save(rule, i, path->slots[i] - cfa);
}

void epilogue_infer_rule(Elf *elf, const struct architecture *architecture, uint64_t elf_addr,
                         bool follows_call, struct rule *rule)
{
	struct search search = {.elf = elf, .architecture = architecture};
	ARRAY_PUSH(search.untried, {.elf_addr = elf_addr,
	                            .sp_at_call = follows_call ? 0 : NO_CALL,
	                            .link_lost = follows_call});
	while (search.untried.count && rule->kind == RULE_NONE) {
		struct path path = search.untried.items[--search.untried.count];
		if (reaches_return(&search, &path))
			write_rule(architecture, &path, rule);
	}
	ARRAY_FREE(search.untried);
	interner_deinit(&search.seen);
}
