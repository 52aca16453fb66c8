/* Interns stacks: each distinct address becomes a location, and each stack a node of a prefix
 * tree. Locations keep their numbers while they are in use; nodes keep theirs until stacks_keep. */
#pragma once

#include "ptop/base/interner.h"
#include "ptop/profile/counts.h"

struct module_locations {
	struct interner addresses;
	ARRAY(uint32_t) locations;
};

struct stacks {
	ARRAY(struct address) addresses; /* by location; a free one has the module NONE */
	ARRAY(uint32_t) free_locations;
	ARRAY(uint32_t) new_locations; /* for the owner to name and clear */
	ARRAY(struct module_locations) modules;
	struct interner nodes;     /* (parent, location); a parent comes before its children */
	ARRAY(uint32_t) last_path; /* the previous stack's nodes, root first */
};

/* Returns the node of the leaf. */
uint32_t stacks_intern(struct stacks *stacks, const struct address *frames, uint32_t depth);

/* Both return an array to free, which holds each node's new number. */
uint32_t *stacks_preorder(const struct stacks *stacks, struct counts *counts);
/* Drops the nodes that neither are marked nor lead to one that is. */
uint32_t *stacks_keep(struct stacks *stacks, bool *marked);
/* Marks the locations that nodes use. */
void stacks_mark_locations(const struct stacks *stacks, bool *marked);
/* Frees the numbers of the others. */
void stacks_keep_locations(struct stacks *stacks, const bool *marked);

void stacks_deinit(struct stacks *stacks);
