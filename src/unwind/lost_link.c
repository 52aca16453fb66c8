#include "ptop/unwind/lost_link.h"

#include "ptop/image/aarch64.h"
#include "ptop/unwind/effect.h"
#include "ptop/unwind/walk.h"

#define SEARCHED_STACK (2 * KIB)
#define MAX_CALLER_INSTRUCTIONS 4000
#define MAX_LEAF_INSTRUCTIONS 200
#define WORD 8

/* Visits the instructions that can run from a function's entry, without entering its calls. */
struct flow {
	struct walk *walk;
	struct interner found; /* run-time addresses */
	uint32_t visited, limit;
	bool has_switch;
};

static struct flow flow_from(struct walk *walk, uint64_t runtime_addr, uint32_t limit)
{
	struct flow flow = {.walk = walk, .limit = limit};
	interner_add(&flow.found, runtime_addr);
	return flow;
}

/* Another function may follow a call that never returns, and a case of a switch may follow a jump.
 * The frame tells them apart. */
static bool goes_on(struct flow *flow, enum effect_kind kind, uint64_t next_runtime_addr)
{
	uint64_t after_next = next_runtime_addr + AARCH64_INSTRUCTION_SIZE;
	if (kind == EFFECT_CALL)
		return walk_return_slot(flow->walk, next_runtime_addr) ==
		       walk_return_slot(flow->walk, after_next);
	if (kind == EFFECT_JUMP || kind == EFFECT_RETURN || kind == EFFECT_TRAP)
		return flow->has_switch && walk_return_slot(flow->walk, after_next) != NONE;
	return true;
}

static struct effect visit(struct flow *flow, uint64_t runtime_addr)
{
	const struct mapping *mapping = memory_map_find(flow->walk->map, runtime_addr);
	struct effect effect = {.kind = EFFECT_TRAP};
	if (!mapping)
		return effect;

	uint64_t elf_addr = runtime_addr - mapping->bias;
	struct bytes bytes = elf_file_bytes_at(walk_elf(flow->walk, mapping), elf_addr);
	uint64_t slot = aarch64_plt_slot(bytes_number(bytes, 0, WORD), elf_addr), target;
	if (slot && stack_memory_read(flow->walk->memory, slot + mapping->bias, WORD, &target))
		interner_add(&flow->found, target & flow->walk->code_mask);
	struct cursor code = cursor_at(bytes, 0);
	if (slot || !aarch64_effect_read(&code, WORD, &effect))
		return (struct effect){.kind = EFFECT_TRAP};

	uint64_t next = runtime_addr + AARCH64_INSTRUCTION_SIZE;
	if (effect.kind == EFFECT_BRANCH || effect.kind == EFFECT_JUMP)
		interner_add(&flow->found, next + (uint64_t)effect.amount);
	enum effect_kind kind = effect.is_tail_call ? EFFECT_RETURN : effect.kind;
	flow->has_switch |= kind == EFFECT_INDIRECT_JUMP;
	if (goes_on(flow, kind, next))
		interner_add(&flow->found, next);
	return effect;
}

static bool flow_next(struct flow *flow, uint64_t *runtime_addr, struct effect *effect)
{
	if (flow->visited == MIN(flow->found.keys.count, flow->limit))
		return false;
	*runtime_addr = flow->found.keys.items[flow->visited++];
	*effect = visit(flow, *runtime_addr);
	return true;
}

static bool leads_to(struct walk *walk, uint64_t entry_runtime_addr, uint64_t runtime_addr)
{
	struct flow flow = flow_from(walk, entry_runtime_addr, MAX_LEAF_INSTRUCTIONS);
	struct effect effect;
	uint64_t at = 0;
	while (at != runtime_addr && flow_next(&flow, &at, &effect))
		continue;
	interner_deinit(&flow.found);
	return at == runtime_addr;
}

/* Of several calls that fit, the one nearest to the entry is taken. */
static uint64_t find_call(struct walk *walk, uint64_t entry_runtime_addr,
                          const struct found_link *wanted)
{
	struct flow flow = flow_from(walk, entry_runtime_addr, MAX_CALLER_INSTRUCTIONS);
	struct effect effect;
	uint64_t link = 0;
	for (uint64_t at; !link && flow_next(&flow, &at, &effect);) {
		uint64_t next = at + AARCH64_INSTRUCTION_SIZE;
		if (effect.kind == EFFECT_CALL && walk_return_slot(walk, next) == wanted->slot &&
		    leads_to(walk, next + (uint64_t)effect.amount, wanted->leaf_runtime_addr))
			link = next;
	}
	interner_deinit(&flow.found);
	return link;
}

static uint64_t try_word(struct walk *walk, uint64_t word, uint32_t slot)
{
	uint64_t callee;
	if (!walk_follows_call(walk, word, &callee) || !callee)
		return 0;

	struct found_link wanted = {
	        .leaf_runtime_addr = walk->registers.values[walk->architecture->pc],
	        .word = word,
	        .module = memory_map_find(walk->map, word - 1)->image->module,
	        .slot = slot,
	};
	struct found_link *known =
	        &walk->unwinder->links[(word / AARCH64_INSTRUCTION_SIZE + slot / WORD) %
	                               LENGTH(walk->unwinder->links)];
	wanted.link = known->link;
	if (memcmp(known, &wanted, sizeof wanted) != 0) {
		wanted.link = find_call(walk, callee, &wanted);
		*known = wanted;
	}
	return known->link;
}

uint64_t lost_link_find(struct walk *walk)
{
	uint64_t sp = walk->registers.values[walk->architecture->sp], word, link = 0;
	for (uint32_t slot = 0; !link && slot < SEARCHED_STACK; slot += WORD) {
		if (!stack_memory_read(walk->memory, sp + slot, WORD, &word))
			break;
		link = try_word(walk, word & walk->code_mask, slot);
	}
	return link;
}
