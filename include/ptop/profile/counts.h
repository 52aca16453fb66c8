/* A profile's numbers, without names: a prefix tree of stacks, and their weights over time. */
#pragma once

#include "ptop/base/memory.h"
#include "ptop/profile/sample.h"

/* A weight, and the sum of the squares of its samples' weights, which says how sure it is. */
struct cost {
	double weight, square;
};

static inline void cost_add(struct cost *to, struct cost added)
{
	to->weight += added.weight;
	to->square += added.square;
}

/* Nodes are in preorder, so a node's descendants are the nodes after it, up to `end`. */
struct stack_node {
	uint32_t parent; /* NONE at a root */
	uint32_t location;
	uint32_t end;
};

/* The samples of one stack, thread and state in one slice of time. */
struct entry {
	double weight;
	float square;
	uint32_t samples;
	uint32_t node;
	uint32_t thread : 30;
	uint32_t state : 2;
};

#define THREAD_MASK 0x3fffffffU

static inline struct cost entry_cost(const struct entry *entry, double factor)
{
	return (struct cost){entry->weight * factor, entry->square * factor * factor};
}

struct slice {
	int64_t start_ns, end_ns;
	uint32_t first_entry, entry_count;
	double cpu_ns;
};

struct counts {
	ARRAY(struct stack_node) nodes;
	ARRAY(struct entry) entries;
	ARRAY(struct slice) slices; /* oldest first */
	ARRAY(struct thread_label) threads;
	int64_t end_ns;
};

/* Leaves only the name of the process, which is all that a pool of threads has. */
void thread_label_drop_ids(struct thread_label *label);

void counts_copy(struct counts *to, const struct counts *from);
void counts_deinit(struct counts *counts);
