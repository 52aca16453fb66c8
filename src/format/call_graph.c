#include "ptop/format/call_graph.h"

#include "ptop/base/random.h"

#define MAX_CALLERS_DEEP 256
/* Paths multiply, so a weight below this share of the whole goes to one caller, drawn by count. */
#define SMALLEST_SPLIT 1e-4

struct climb {
	struct call_graph *graph;
	struct import *import;
	struct random random;
	struct location_cost leaf; /* its samples go with the first of its stacks */
	uint64_t stack[MAX_CALLERS_DEEP];
	bool *on_stack; /* by function */
};

void call_graph_add_cost(struct call_graph *graph, uint32_t location, struct cost cost,
                         uint32_t samples)
{
	struct location_cost *sum = ARRAY_SLOT(graph->costs, location);
	cost_add(&sum->cost, cost);
	sum->samples += samples;
	graph->weight += cost.weight;
}

static uint32_t function_at(const struct climb *climb, uint64_t location)
{
	return location_frames(climb->import->catalog, (uint32_t)location)->function;
}

/* A caller that is already on the stack is recursion, which says nothing of who began it. */
static double arc_count(const struct climb *climb, const struct call_arc *arc)
{
	return climb->on_stack[function_at(climb, arc->site)] ? 0 : arc->count;
}

static bool add_stack(struct climb *climb, uint32_t depth, double share)
{
	struct entry place = {0};
	struct cost cost = {climb->leaf.cost.weight * share, climb->leaf.cost.square * share};
	uint64_t samples = climb->leaf.samples;
	climb->leaf.samples = 0;
	return import_stack(climb->import, climb->stack, depth, 0, &place.node) &&
	       import_entry(climb->import, place, 0, cost, samples);
}

static bool climb_from(struct climb *climb, uint32_t location, uint32_t depth, double share);

static bool share_among_callers(struct climb *climb, uint32_t function, uint32_t depth,
                                double share)
{
	const struct call_arc *arcs = climb->graph->arcs.items;
	uint32_t end = ARRAY_RANK(climb->graph->arcs, function), first = end;
	double calls = 0;
	while (first > 0 && arcs[first - 1].callee == function)
		calls += arc_count(climb, &arcs[--first]);
	if (calls == 0 || depth == MAX_CALLERS_DEEP)
		return add_stack(climb, depth, share);

	/* Callers with too little each are pooled, and one of them is drawn to stand for all. */
	double smallest = SMALLEST_SPLIT * climb->graph->weight / climb->leaf.cost.weight;
	double pooled = 0;
	uint32_t drawn = NONE;
	for (uint32_t i = first; i < end; i++) {
		double part = share * arc_count(climb, &arcs[i]) / calls;
		if (part >= smallest) {
			if (!climb_from(climb, arcs[i].site, depth, part))
				return false;
		} else if (part > 0) {
			pooled += part;
			drawn = random_unit(&climb->random) * pooled <= part ? arcs[i].site : drawn;
		}
	}
	return drawn == NONE || climb_from(climb, drawn, depth, pooled);
}

static bool climb_from(struct climb *climb, uint32_t location, uint32_t depth, double share)
{
	uint32_t function = function_at(climb, location);
	climb->stack[depth] = location;
	climb->on_stack[function] = true;
	bool added = share_among_callers(climb, function, depth + 1, share);
	climb->on_stack[function] = false;
	return added;
}

bool call_graph_import(struct call_graph *graph, struct import *import)
{
	ARRAY_SORT(graph->arcs, compare_leading_key);
	AUTO_FREE bool *on_stack = allocate(import->catalog->functions.count, sizeof *on_stack);
	struct climb climb = {
	        .graph = graph, .import = import, .random = random_seeded(1), .on_stack = on_stack};
	for (uint32_t location = 0; location < graph->costs.count; location++) {
		climb.leaf = graph->costs.items[location];
		if (climb.leaf.cost.weight > 0 && !climb_from(&climb, location, 0, 1))
			return false;
	}
	return true;
}

void call_graph_deinit(struct call_graph *graph)
{
	ARRAY_FREE(graph->arcs);
	ARRAY_FREE(graph->costs);
}
