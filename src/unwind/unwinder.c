#include "ptop/unwind/unwinder.h"

#include "ptop/unwind/expression.h"
#include "ptop/unwind/walk.h"

#define UNTAGGED (UINT64_MAX >> 8) /* the top byte of a pointer to data may hold a tag */

void unwinder_deinit(struct unwinder *unwinder)
{
	ARRAY_EACH (rules, unwinder->rules)
		rules_destroy(*rules);
	ARRAY_FREE(unwinder->rules);
	ARRAY_FREE(unwinder->images);
	ARRAY_FREE(unwinder->frame_sizes);
	interner_deinit(&unwinder->sized_frames);
}

void stack_push_marker(struct stack *stack, enum marker marker)
{
	ARRAY_PUSH(stack->frames, {.module = MODULE_MARKERS, .elf_addr = marker});
}

/* No map holds a retired image, so no walk is using its rules. */
static void forget_retired(struct unwinder *unwinder)
{
	uint32_t kept = 0;
	ARRAY_EACH (image, unwinder->images) {
		if (!(*image)->is_retired) {
			unwinder->images.items[kept++] = *image;
			continue;
		}
		rules_destroy(unwinder->rules.items[(*image)->module]);
		unwinder->rules.items[(*image)->module] = NULL;
	}
	if (kept == unwinder->images.count)
		return;
	unwinder->images.count = kept;
	memset(unwinder->recent, 0, sizeof unwinder->recent);
	interner_deinit(&unwinder->sized_frames);
	unwinder->frame_sizes.count = 0;
}

struct rules *walk_rules(struct walk *walk, const struct image *image)
{
	struct unwinder *unwinder = walk->unwinder;
	struct rules **rules = ARRAY_SLOT(unwinder->rules, image->module);
	if (!*rules) {
		forget_retired(unwinder);
		ARRAY_PUSH(unwinder->images, image);
		*rules = rules_create(image, unwinder->debug_directories);
	}
	return *rules;
}

static const struct rule *find_rule(struct walk *walk, const struct image *image, uint64_t elf_addr)
{
	static const struct rule none = {.kind = RULE_NONE};
	if (image->is_jit)
		return &none;

	uint64_t key = (uint64_t)image->module << 40 ^ elf_addr;
	struct recent_rule *recent =
	        &walk->unwinder->recent[(key * UINT64_C(0x9e3779b97f4a7c15) >> 40) %
	                                LENGTH(walk->unwinder->recent)];
	if (recent->key != key || elf_addr >> 40)
		*recent = (struct recent_rule){
		        elf_addr >> 40 ? 0 : key,
		        rules_find(walk_rules(walk, image), walk->architecture, elf_addr)};
	return recent->rule;
}

static inline __attribute__((always_inline)) bool
restore_words(struct walk *walk, const struct rule *rule, unsigned word_size)
{
	/* Copies, which the stores to registers cannot be taken to change. */
	struct registers *registers = &walk->registers;
	const unsigned sp_number = walk->architecture->sp;
	const uint64_t sp = registers->values[sp_number];
	uint64_t cfa = registers->values[rule->cfa_register] + (uint64_t)rule->cfa_offset;
	cfa = word_size == 4 ? (uint32_t)cfa : cfa;
	uint64_t known =
	        (registers->known & walk->architecture->callee_saved) | REGISTER_BIT(sp_number);
	for (const struct saved_register *saved = rule->saved, *end = saved + rule->saved_count;
	     saved < end; saved++) {
		uint64_t slot = cfa + (uint64_t)saved->cfa_offset;
		unsigned number = saved->number;
		/* Tables do not note a pop, after which the register holds the value itself. */
		if (slot < sp)
			continue;
		if (!stack_memory_read(walk->memory, slot, word_size, &registers->values[number]))
			return false;
		known |= REGISTER_BIT(number);
	}
	registers->values[sp_number] = cfa;
	registers->known = known;
	return true;
}

/* Restores all that the rule finds on the stack. Most of a sample's time goes here, so each word
 * size has code of its own. */
static bool restore_registers(struct walk *walk, const struct rule *rule)
{
	return walk->architecture->word_size == 8 ? restore_words(walk, rule, 8)
	                                          : restore_words(walk, rule, 4);
}

/* For a function that has not saved its return address, and so has made no call. */
static bool step_leaf(struct walk *walk, const struct rule *rule)
{
	struct registers *registers = &walk->registers;
	bool is_shown = registers_know(registers, rule->link);
	if (!restore_registers(walk, rule))
		return false;
	uint64_t link = is_shown ? registers->values[rule->link] : lost_link_find(walk);
	registers_set(registers, walk->architecture->pc, link);
	return link != 0;
}

static inline bool step_compact(struct walk *walk, const struct image *image,
                                const struct rule *rule, uint64_t elf_addr, bool in_call)
{
	if (!registers_know(&walk->registers, rule->cfa_register) &&
	    !walk_recover_base(walk, image, rule, elf_addr))
		return false;
	if (rule->link)
		return !in_call && step_leaf(walk, rule);
	return restore_registers(walk, rule) && walk->registers.known >> walk->architecture->pc & 1;
}

bool walk_step_by_rule(struct walk *walk, const struct image *image, const struct rule *rule,
                       uint64_t elf_addr, bool in_call)
{
	return step_compact(walk, image, rule, elf_addr, in_call);
}

static bool step(struct walk *walk, const struct mapping *mapping, const struct rule *rule,
                 uint64_t elf_addr)
{
	bool in_call = !walk->interrupted;
	walk->interrupted = rule->is_signal_frame;
	walk->memory->missed = false;
	if (rule->kind == RULE_COMPACT)
		return step_compact(walk, mapping->image, rule, elf_addr, in_call);
	if (rule->kind == RULE_EXPRESSION)
		return expression_step(rule->frame, &walk->registers, walk->memory);
	return walk_step_without_table(walk, mapping, elf_addr, in_call);
}

static enum unwind_end walk_frames(struct walk *walk, struct stack *stack)
{
	uint64_t *const pc = &walk->registers.values[walk->architecture->pc];
	const uint64_t *const sp = &walk->registers.values[walk->architecture->sp];
	const struct mapping *mapping = NULL;
	for (uint32_t depth = 0; depth < MAX_STACK_DEPTH; depth++) {
		uint64_t runtime_addr = *pc - !walk->interrupted;
		if (!mapping || runtime_addr < mapping->start || runtime_addr >= mapping->end)
			mapping = memory_map_find(walk->map, runtime_addr);
		if (!mapping) {
			if (depth == 0)
				stack_push_marker(stack, MARKER_UNKNOWN);
			return UNWIND_UNMAPPED;
		}

		uint64_t elf_addr = runtime_addr - mapping->bias;
		ARRAY_PUSH(stack->frames, {.module = mapping->image->module, .elf_addr = elf_addr});
		const struct rule *rule = find_rule(walk, mapping->image, elf_addr);
		if (rule->kind == RULE_ROOT)
			return UNWIND_ROOT;

		uint64_t sp_before = *sp;
		bool in_call = !walk->interrupted;
		bool stepped = step(walk, mapping, rule, elf_addr);
		/* A handler returns to the first byte of a function, not to just after a call. */
		ARRAY_LAST(stack->frames).elf_addr += in_call && walk->interrupted;
		if (!stepped)
			return walk->memory->missed ? UNWIND_OUT_OF_STACK : UNWIND_NO_RULE;
		*pc &= walk->code_mask;
		if (*pc == 0)
			return UNWIND_ROOT;
		if (*sp < sp_before + in_call && !walk->interrupted &&
		    rule->kind != RULE_EXPRESSION)
			return UNWIND_NO_RULE;
	}
	return UNWIND_TOO_DEEP;
}

/* A signature takes the bits that the kernel's address space leaves over, and the stack or the vDSO
 * lies near the top of that. */
static uint64_t find_code_mask(const struct memory_map *map, const struct registers *registers)
{
	if (!registers->architecture->signs_returns || !map->mappings.count)
		return UINT64_MAX;
	uint64_t used = (ARRAY_LAST(map->mappings).end - 1) |
	                (registers->values[registers->architecture->sp] & UNTAGGED);
	return UINT64_MAX >> __builtin_clzll(used | 1);
}

void unwind(struct unwinder *unwinder, const struct memory_map *map, struct registers registers,
            struct stack_memory *memory, struct stack *stack)
{
	struct walk walk = {unwinder,
	                    map,
	                    memory,
	                    registers,
	                    registers.architecture,
	                    find_code_mask(map, &registers),
	                    true};
	unsigned sp = registers.architecture->sp;
	stack->end = walk_frames(&walk, stack);
	stack->bytes_used = walk.registers.values[sp] - registers.values[sp];
	if (stack->end != UNWIND_ROOT)
		stack_push_marker(stack, MARKER_CUT);
}
