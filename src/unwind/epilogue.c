#include "ptop/unwind/epilogue.h"

#include "ptop/base/interner.h"
#include "ptop/unwind/effect.h"

#define MAX_INSTRUCTIONS 4000
#define MAX_FRAME_SIZE INT16_MAX
#define NO_CALL INT64_MIN

/* Offsets are from sp at the starting address. */
struct path {
	uint64_t elf_addr;
	int64_t sp, highest_sp, sp_at_call;
	enum effect_kind previous; /* the last that was not EFFECT_NONE */
	uint32_t restored;         /* a bit for each register */
	int64_t slots[MAX_REGISTERS];
};

struct search {
	Elf *elf;
	const struct architecture *architecture;
	ARRAY(struct path) untried;
	struct interner seen;
};

static void pop(const struct architecture *architecture, struct path *path, int64_t encoded)
{
	static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
	unsigned number = architecture->word_size == 8 ? numbers[encoded] : (unsigned)encoded;
	/* A lower slot was filled on the way here, and holds nothing yet. */
	if (path->sp >= path->highest_sp) {
		path->restored |= 1U << number;
		path->slots[number] = path->sp;
	}
	path->sp += architecture->word_size;
}

/* Returns whether the path goes on. */
static bool advance(struct search *search, struct path *path, struct effect effect)
{
	switch (effect.kind) {
	case EFFECT_ADD:
		path->sp += effect.amount;
		break;
	case EFFECT_POP:
		pop(search->architecture, path, effect.amount);
		break;
	case EFFECT_CALL:
		path->sp_at_call = MAX(path->sp_at_call, path->sp);
		break;
	case EFFECT_BRANCH:
		ARRAY_PUSH(search->untried, *path)->elf_addr += (uint64_t)effect.amount;
		break;
	case EFFECT_JUMP:
		path->elf_addr += (uint64_t)effect.amount;
		break;
	case EFFECT_INDIRECT_JUMP: /* one of its cases follows a switch, but anything follows a tail
	                              call */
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
static bool is_true_return(const struct path *path)
{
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
		if (!effect_read(&code, search->architecture->word_size, &effect))
			return false;
		if (effect.kind == EFFECT_RETURN)
			return effect.amount == 0 && is_true_return(path);
		path->elf_addr += bytes.size - code.left;
		if (!advance(search, path, effect))
			return false;
	}
	return false;
}

static void write_rule(const struct architecture *architecture, const struct path *path,
                       struct rule *rule)
{
	int64_t cfa = path->sp + architecture->word_size;
	rule->kind = RULE_COMPACT;
	rule->cfa_register = (uint8_t)architecture->sp;
	rule->cfa_offset = (int32_t)cfa;
	rule->saved[rule->saved_count++] =
	        (struct saved_register){(int16_t)architecture->pc, (int16_t)(path->sp - cfa)};
	for (unsigned i = 0; i < architecture->register_count; i++)
		if ((path->restored & architecture->callee_saved) >> i & 1)
			rule->saved[rule->saved_count++] = (struct saved_register){
			        (int16_t)i, (int16_t)(path->slots[i] - cfa)};
}

void epilogue_infer_rule(Elf *elf, const struct architecture *architecture, uint64_t elf_addr,
                         bool follows_call, struct rule *rule)
{
	struct search search = {.elf = elf, .architecture = architecture};
	ARRAY_PUSH(search.untried,
	           {.elf_addr = elf_addr, .sp_at_call = follows_call ? 0 : NO_CALL});
	while (search.untried.count && rule->kind == RULE_NONE) {
		struct path path = search.untried.items[--search.untried.count];
		if (reaches_return(&search, &path))
			write_rule(architecture, &path, rule);
	}
	ARRAY_FREE(search.untried);
	interner_deinit(&search.seen);
}
