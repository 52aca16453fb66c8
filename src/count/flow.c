#include "ptop/count/flow.h"

#include "ptop/unwind/code_shapes.h"

#define LARGEST_FUNCTION (16 * MIB)

struct step {
	uint64_t elf_addr, target;
	enum effect_kind kind;
	bool leads;
};

struct steps {
	ARRAY(struct step) list;
};

static bool has_target(const struct step *step)
{
	return step->kind == EFFECT_BRANCH || step->kind == EFFECT_JUMP;
}

static bool falls_through(const struct step *step)
{
	return step->kind != EFFECT_JUMP && step->kind != EFFECT_INDIRECT_JUMP &&
	       step->kind != EFFECT_RETURN && step->kind != EFFECT_TRAP;
}

static bool read_steps(struct steps *steps, const struct module_reader *reader,
                       struct symbol symbol)
{
	struct cursor rest = cursor_at(elf_file_bytes_at(reader->elf, symbol.elf_addr), 0);
	struct cursor code = cursor_at(cursor_take(&rest, symbol.size), 0);
	const struct architecture *architecture = architecture_of(reader->image->machine);
	uint64_t end = symbol.elf_addr + symbol.size;
	while (code.left) {
		uint64_t elf_addr = end - code.left;
		struct effect effect;
		if (!architecture ||
		    !architecture->shapes->read_effect(&code, architecture->word_size, &effect))
			return false;
		ARRAY_PUSH(steps->list, {elf_addr, end - code.left + (uint64_t)effect.amount,
		                         effect.kind, false});
	}
	return steps->list.count > 0;
}

static void mark_leaders(struct steps *steps, uint64_t end)
{
	bool ended_block = true;
	ARRAY_EACH (step, steps->list) {
		step->leads |= ended_block;
		ended_block = has_target(step) || !falls_through(step);
		uint32_t rank = has_target(step) && step->target < end
		                        ? ARRAY_RANK(steps->list, step->target)
		                        : 0;
		if (rank)
			steps->list.items[rank - 1].leads = true;
	}
}

uint32_t flow_block_at(const struct flow *flow, uint64_t elf_addr)
{
	return elf_addr < flow->end ? ARRAY_RANK(flow->blocks, elf_addr) - 1 : NONE;
}

static uint32_t lead_to(struct flow *flow, uint64_t elf_addr)
{
	uint32_t block = flow_block_at(flow, elf_addr);
	if (block == NONE)
		return FLOW_OUTSIDE;
	flow->blocks.items[block].entrances++;
	return block;
}

static void link_blocks(struct flow *flow, const struct steps *steps)
{
	flow->blocks.items->entrances = 1; /* its callers */
	ARRAY_EACH (block, flow->blocks) {
		uint32_t rank = ARRAY_RANK(steps->list, block->last);
		const struct step *last = &steps->list.items[rank - 1];
		uint64_t after = rank < steps->list.count ? last[1].elf_addr : flow->end;
		block->next[0] = falls_through(last) ? lead_to(flow, after) : NONE;
		block->next[1] = has_target(last) ? lead_to(flow, last->target) : NONE;
		block->returns = last->kind == EFFECT_RETURN;
		block->jumps_indirectly = last->kind == EFFECT_INDIRECT_JUMP;
	}
}

bool flow_read(struct flow *flow, const struct module_reader *reader, struct symbol symbol)
{
	*flow = (struct flow){.end = symbol.elf_addr + symbol.size};
	struct steps steps = {0};
	if (symbol.size <= LARGEST_FUNCTION && read_steps(&steps, reader, symbol)) {
		mark_leaders(&steps, flow->end);
		ARRAY_EACH (step, steps.list) {
			if (step->leads || !flow->blocks.count)
				ARRAY_PUSH(flow->blocks,
				           {.start = step->elf_addr, .probed = step->elf_addr});
			ARRAY_LAST(flow->blocks).last = step->elf_addr;
			if (step->kind == EFFECT_CALL ||
			    (has_target(step) && step->target - symbol.elf_addr >= symbol.size))
				ARRAY_PUSH(flow->callees, step->target);
		}
		link_blocks(flow, &steps);
	}
	ARRAY_FREE(steps.list);
	return flow->blocks.count > 0;
}

void flow_deinit(struct flow *flow)
{
	ARRAY_FREE(flow->blocks);
	ARRAY_FREE(flow->callees);
}

static bool jumps_back(const struct flow *flow, uint32_t block)
{
	return flow->blocks.items[block].next[1] <= block;
}

bool flow_has_loop(const struct flow *flow)
{
	for (uint32_t i = 0; i < flow->blocks.count; i++)
		if (jumps_back(flow, i))
			return true;
	return false;
}

bool flow_subtract_edge(struct flow *flow, uint32_t from, uint32_t to)
{
	struct block *blocks = flow->blocks.items;
	uint32_t other = blocks[from].next[blocks[from].next[0] == to];
	if (other == NONE) {
		blocks[from].weight--;
	} else if (blocks[to].entrances == 1) {
		blocks[to].weight--;
	} else if (other != FLOW_OUTSIDE && blocks[other].entrances == 1) {
		blocks[from].weight--;
		blocks[other].weight++;
	} else {
		return false;
	}
	return true;
}

enum visit {
	VISIT_NOT_YET,
	VISIT_UNDER_WAY,
	VISIT_DONE
};

struct marked_block {
	enum visit visit;
	uint32_t inner_entrances;  /* from other marked blocks, the turns of loops among them */
	uint32_t onward_entrances; /* the same without those turns */
	bool leads_onward[2];
};

static bool leads_to_marked(const struct block *block, unsigned side, const bool *marked)
{
	return block->next[side] < FLOW_OUTSIDE && marked[block->next[side]];
}

/* An edge to a block whose visit is under way closes a loop. */
static void walk(const struct flow *flow, const bool *marked, struct marked_block *states,
                 uint32_t number, unsigned depth)
{
	const struct block *block = &flow->blocks.items[number];
	if (states[number].visit != VISIT_NOT_YET || depth > 10000)
		return;
	states[number].visit = VISIT_UNDER_WAY;
	for (unsigned side = 0; side < 2; side++) {
		if (!leads_to_marked(block, side, marked) ||
		    states[block->next[side]].visit == VISIT_UNDER_WAY)
			continue;
		states[number].leads_onward[side] = true;
		states[block->next[side]].onward_entrances++;
		walk(flow, marked, states, block->next[side], depth + 1);
	}
	states[number].visit = VISIT_DONE;
}

static void find_onward_edges(const struct flow *flow, const bool *marked,
                              struct marked_block *states)
{
	const struct block *blocks = flow->blocks.items;
	for (uint32_t i = 0; i < flow->blocks.count; i++)
		for (unsigned side = 0; marked[i] && side < 2; side++)
			if (leads_to_marked(&blocks[i], side, marked))
				states[blocks[i].next[side]].inner_entrances++;
	for (uint32_t i = 0; i < flow->blocks.count; i++)
		if (marked[i] &&
		    (!blocks[i].entrances || states[i].inner_entrances < blocks[i].entrances))
			walk(flow, marked, states, i, 0);
}

/* A block that is reached only from earlier in the line adds nothing to its count. */
static bool only_continues(const struct flow *flow, const struct marked_block *states,
                           uint32_t block)
{
	return states[block].onward_entrances &&
	       states[block].onward_entrances == flow->blocks.items[block].entrances;
}

/* Whether one pass can enter the line twice: by way of another line of its statement, or of a
 * jump table, whose edges are not known. A loop's head is meant to be entered at each turn. */
static bool may_be_reentered(const struct flow *flow, const bool *marked)
{
	AUTO_FREE bool *is_detour = allocate(flow->blocks.count, sizeof *is_detour);
	bool is_reentered = false, loops = false, has_switched = false;
	for (uint32_t i = 0; i < flow->blocks.count; i++) {
		const struct block *block = &flow->blocks.items[i];
		if (marked[i] && has_switched && !block->entrances)
			return true;
		if (block->jumps_indirectly)
			has_switched = marked[i] || (i && marked[i - 1]);
		is_reentered |= marked[i] && is_detour[i];
		loops |= marked[i] && jumps_back(flow, i);
		for (unsigned side = 0; side < 2; side++) {
			uint32_t next = block->next[side];
			if (next < FLOW_OUTSIDE)
				is_detour[next] |= marked[i] ? !marked[next] : is_detour[i];
		}
	}
	return is_reentered && !loops;
}

bool flow_weigh_line(struct flow *flow, const bool *marked)
{
	AUTO_FREE struct marked_block *states = allocate(flow->blocks.count, sizeof *states);
	find_onward_edges(flow, marked, states);

	bool is_exact = !may_be_reentered(flow, marked);
	for (uint32_t i = 0; i < flow->blocks.count; i++) {
		struct block *block = &flow->blocks.items[i];
		block->weight += marked[i] && !only_continues(flow, states, i);
		for (unsigned side = 0; side < 2; side++)
			if (states[i].leads_onward[side] &&
			    !only_continues(flow, states, block->next[side]))
				is_exact &= flow_subtract_edge(flow, i, block->next[side]);
	}
	return is_exact;
}
