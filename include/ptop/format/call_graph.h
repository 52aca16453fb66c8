/* Makes stacks from a profile that has only addresses and counts of calls, on gprof's assumption
 * that every call to a function costs the same. Self costs stay exact. */
#pragma once

#include "ptop/format/import.h"

struct call_arc {
	uint64_t callee; /* a real function */
	uint32_t site;   /* a location */
	uint32_t count;
};

struct location_cost {
	struct cost cost;
	uint64_t samples;
};

struct call_graph {
	ARRAY(struct call_arc) arcs;
	ARRAY(struct location_cost) costs; /* by location */
	double weight;
};

void call_graph_add_cost(struct call_graph *graph, uint32_t location, struct cost cost,
                         uint32_t samples);
bool call_graph_import(struct call_graph *graph, struct import *import);
void call_graph_deinit(struct call_graph *graph);
