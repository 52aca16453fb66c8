/* A function's basic blocks. Probes see instructions, while lines and calls are entered along
 * edges; so a count is a sum of blocks' counts, each with a weight that may be negative. */
#pragma once

#include "ptop/symbol/module_reader.h"

#define FLOW_OUTSIDE (NONE - 1) /* a successor in another function */

struct block {
	uint64_t start;
	uint64_t last;    /* the address of its last instruction */
	uint64_t probed;  /* where a probe would go */
	uint32_t next[2]; /* NONE for none */
	uint32_t entrances;
	int32_t weight;
	bool returns, jumps_indirectly;
};

struct flow {
	ARRAY(struct block) blocks;
	ARRAY(uint64_t) callees; /* of direct calls, tail calls too */
	uint64_t end;
};

/* False, with no blocks, when the code cannot be followed. */
bool flow_read(struct flow *flow, const struct module_reader *reader, struct symbol symbol);
void flow_deinit(struct flow *flow);
bool flow_has_loop(const struct flow *flow);
uint32_t flow_block_at(const struct flow *flow, uint64_t elf_addr); /* or NONE */
/* Takes an edge's count off the weights. False when no blocks' counts give it. */
bool flow_subtract_edge(struct flow *flow, uint32_t from, uint32_t to);
/* Weighs the marked blocks as gcov counts a line: each time they are entered from elsewhere, and
 * each turn of a loop among them. False when the sum may be too high. */
bool flow_weigh_line(struct flow *flow, const bool *marked);
