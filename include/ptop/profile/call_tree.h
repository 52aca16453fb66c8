/* Trees of functions, inlined ones included, with recursion folded: no function appears twice on
 * a path. Node 0 is a root that stands for everything. */
#pragma once

#include "ptop/profile/window.h"

struct call_node {
	uint64_t path; /* a hash that names the node in any snapshot of the run */
	struct cost self, total;
	uint32_t function, parent;
	uint32_t first_child, next_sibling; /* 0 for none; unordered until call_tree_order */
	bool recursive, ordered;
};

struct call_tree {
	ARRAY(struct call_node) nodes;
};

struct call_tree call_tree_top_down(const struct window *window);
/* From the innermost frames up through their callers, as far as a branch holds 0.05%. */
struct call_tree call_tree_bottom_up(const struct window *window);

uint32_t call_tree_heaviest_child(const struct call_tree *tree, uint32_t node); /* or 0 */
/* Goes down for as long as one child holds at least this share of its parent. */
uint32_t call_tree_descend(const struct call_tree *tree, uint32_t node, double share);
/* Sorts a node's children, heaviest first or by name, and returns the first. */
uint32_t call_tree_order(struct call_tree *tree, uint32_t node,
                         const struct catalog *names_or_null);
