#include "ptop/profile/stacks.h"

static uint32_t intern_location(struct stacks *stacks, struct address address)
{
	struct module_locations *module = ARRAY_SLOT(stacks->modules, address.module);
	uint32_t index = interner_add(&module->addresses, address.elf_addr);
	if (index == module->locations.count) {
		uint32_t location =
		        stacks->free_locations.count
		                ? stacks->free_locations.items[--stacks->free_locations.count]
		                : stacks->addresses.count;
		*ARRAY_SLOT(stacks->addresses, location) = address;
		ARRAY_PUSH(module->locations, location);
		ARRAY_PUSH(stacks->new_locations, location);
	}
	return module->locations.items[index];
}

static bool node_is_at(const struct stacks *stacks, uint32_t node, struct address address)
{
	struct address known = stacks->addresses.items[key_low(stacks->nodes.keys.items[node])];
	return known.elf_addr == address.elf_addr && known.module == address.module;
}

static uint32_t intern_child(struct stacks *stacks, uint32_t parent, struct address address)
{
	/* A node's first child mostly came right after it, and is then found without hashing. */
	uint32_t next = parent + 1;
	if (next < stacks->nodes.keys.count && key_high(stacks->nodes.keys.items[next]) == parent &&
	    node_is_at(stacks, next, address))
		return next;
	return interner_add(&stacks->nodes, key_pair(parent, intern_location(stacks, address)));
}

uint32_t stacks_intern(struct stacks *stacks, const struct address *frames, uint32_t depth)
{
	/* Successive stacks share most of their frames, and those need no look-up. */
	uint32_t level = 0;
	while (level < depth && level < stacks->last_path.count &&
	       node_is_at(stacks, stacks->last_path.items[level], frames[depth - 1 - level]))
		level++;

	ARRAY_RESIZE(stacks->last_path, depth);
	uint32_t node = level ? stacks->last_path.items[level - 1] : NONE;
	for (; level < depth; level++) {
		node = intern_child(stacks, node, frames[depth - 1 - level]);
		stacks->last_path.items[level] = node;
	}
	return node;
}

uint32_t *stacks_preorder(const struct stacks *stacks, struct counts *counts)
{
	const uint64_t *keys = stacks->nodes.keys.items;
	uint32_t count = stacks->nodes.keys.count;

	/* Holds a node's number of descendants, and then the place for its next child. */
	AUTO_FREE uint32_t *scratch = allocate(count, sizeof *scratch);
	for (uint32_t node = count; node-- > 0;)
		if (key_high(keys[node]) != NONE)
			scratch[key_high(keys[node])] += scratch[node] + 1;

	uint32_t *renumbered = allocate(count, sizeof *renumbered);
	uint32_t next_root = 0;
	ARRAY_RESIZE(counts->nodes, count);
	for (uint32_t node = 0; node < count; node++) {
		uint32_t parent = key_high(keys[node]);
		uint32_t *next = parent == NONE ? &next_root : &scratch[parent];
		uint32_t place = *next;
		*next += scratch[node] + 1;
		scratch[node] = place + 1;
		renumbered[node] = place;
		counts->nodes.items[place] = (struct stack_node){
		        .parent = parent == NONE ? NONE : renumbered[parent],
		        .location = key_low(keys[node]),
		        .end = *next,
		};
	}
	return renumbered;
}

uint32_t *stacks_keep(struct stacks *stacks, bool *marked)
{
	struct interner old = stacks->nodes;
	for (uint32_t node = old.keys.count; node-- > 0;)
		if (marked[node] && key_high(old.keys.items[node]) != NONE)
			marked[key_high(old.keys.items[node])] = true;

	uint32_t *renumbered = allocate(old.keys.count, sizeof *renumbered);
	stacks->nodes = (struct interner){0};
	stacks->last_path.count = 0;
	for (uint32_t node = 0; node < old.keys.count; node++) {
		if (!marked[node])
			continue;
		uint32_t parent = key_high(old.keys.items[node]);
		uint64_t key = key_pair(parent == NONE ? NONE : renumbered[parent],
		                        key_low(old.keys.items[node]));
		renumbered[node] = interner_add(&stacks->nodes, key);
	}
	interner_deinit(&old);
	return renumbered;
}

void stacks_mark_locations(const struct stacks *stacks, bool *marked)
{
	ARRAY_EACH (key, stacks->nodes.keys)
		marked[key_low(*key)] = true;
}

static void forget_modules(struct stacks *stacks)
{
	ARRAY_EACH (module, stacks->modules) {
		interner_deinit(&module->addresses);
		ARRAY_FREE(module->locations);
	}
	ARRAY_FREE(stacks->modules);
}

void stacks_keep_locations(struct stacks *stacks, const bool *marked)
{
	forget_modules(stacks);
	stacks->free_locations.count = 0;
	for (uint32_t location = stacks->addresses.count; location-- > 0;) {
		struct address *address = &stacks->addresses.items[location];
		if (!marked[location]) {
			address->module = NONE;
			ARRAY_PUSH(stacks->free_locations, location);
			continue;
		}
		struct module_locations *module = ARRAY_SLOT(stacks->modules, address->module);
		interner_add(&module->addresses, address->elf_addr);
		ARRAY_PUSH(module->locations, location);
	}
}

void stacks_deinit(struct stacks *stacks)
{
	forget_modules(stacks);
	ARRAY_FREE(stacks->free_locations);
	ARRAY_FREE(stacks->new_locations);
	ARRAY_FREE(stacks->addresses);
	ARRAY_FREE(stacks->last_path);
	interner_deinit(&stacks->nodes);
}
