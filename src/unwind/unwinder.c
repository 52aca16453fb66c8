#include "ptop/unwind/unwinder.h"

#include "ptop/unwind/code_shapes.h"
#include "ptop/unwind/expression.h"
#include "ptop/unwind/frame_size.h"
#include "ptop/unwind/walk.h"

#define MAX_FRAME_SIZE (1 * MIB) /* for a frame pointer to be believed */
#define PLT_ENTRY_SIZE 16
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

static struct rules *rules_of(struct unwinder *unwinder, const struct image *image)
{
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
		        rules_find(rules_of(walk->unwinder, image), walk->architecture, elf_addr)};
	return recent->rule;
}

static bool read_word(struct walk *walk, uint64_t runtime_addr, uint64_t *value)
{
	return stack_memory_read(walk->memory, runtime_addr, walk->architecture->word_size, value);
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

Elf *walk_elf(struct walk *walk, const struct mapping *mapping)
{
	return mapping->image->is_jit ? NULL : rules_elf(rules_of(walk->unwinder, mapping->image));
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
	    !read_word(walk, fp, &caller_fp) || !read_word(walk, fp + word, &return_addr) ||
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
	if (architecture->link || !read_word(walk, sp, &return_addr) ||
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
		if (!read_word(walk,
		               context + architecture->signal_slot[i] * architecture->word_size,
		               &value))
			return false;
		registers_set(&walk->registers, i, value);
	}
	return true;
}

static uint32_t frame_size_at(struct walk *walk, const struct image *image, uint64_t elf_addr)
{
	struct unwinder *unwinder = walk->unwinder;
	struct rules *rules = rules_of(unwinder, image);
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
	struct rules *rules = rules_of(walk->unwinder, mapping->image);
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
	return read_word(walk, fp + walk->architecture->word_size, &return_addr) &&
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

/* A sleeping thread shows no fp, and a step by frame pointer may leave no sp. */
static bool recover_base(struct walk *walk, const struct image *image, const struct rule *rule,
                         uint64_t elf_addr)
{
	if (rule->cfa_register == walk->architecture->fp)
		recover_frame_pointer(walk, image, elf_addr);
	else if (rule->cfa_register == walk->architecture->sp)
		recover_stack_pointer(walk, rule);
	return registers_know(&walk->registers, rule->cfa_register);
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
	    !recover_base(walk, image, rule, elf_addr))
		return false;
	if (rule->link)
		return !in_call && step_leaf(walk, rule);
	return restore_registers(walk, rule) && walk->registers.known >> walk->architecture->pc & 1;
}

/* An inferred rule is believed when it leads to a return address. */
static bool step_inferred(struct walk *walk, const struct image *image, uint64_t elf_addr,
                          bool in_call)
{
	const struct rule *rule =
	        rules_infer(rules_of(walk->unwinder, image), walk->architecture, elf_addr, in_call);
	struct registers before = walk->registers;
	uint64_t callee;
	if (rule->kind == RULE_COMPACT && step_compact(walk, image, rule, elf_addr, in_call) &&
	    walk_follows_call(walk, walk->registers.values[walk->architecture->pc], &callee))
		return true;
	walk->registers = before;
	return false;
}

static bool step_without_table(struct walk *walk, const struct mapping *mapping, uint64_t elf_addr,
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
	return step_without_table(walk, mapping, elf_addr, in_call);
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
