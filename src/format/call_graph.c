#include "ptop/format/call_graph.h"

#include "ptop/base/random.h"

#define MAX_CALLERS_DEEP 256
/* Paths multiply, so a weight below this share of the whole goes to one caller, drawn by count. */
#define SMALLEST_SPLIT 1e-4
#define QUICK_DRAWS 8

struct climb {
	struct call_graph *graph;
	struct import *import;
	struct random random;
	struct location_cost leaf; /* its samples go with the first of its stacks */
	uint64_t stack[MAX_CALLERS_DEEP];
	bool *on_stack;         /* by function */
	uint64_t *calls_before; /* by arc: the sum of the counts of those before it */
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

/* Spares a look at each of a function's callers. NONE when all the draws met recursion. */
static uint32_t draw_caller(struct climb *climb, uint32_t first, uint32_t end)
{
	uint64_t low = climb->calls_before[first], high = climb->calls_before[end];
	for (int draws = 0; draws < QUICK_DRAWS && low < high; draws++) {
		uint64_t call =
		        low + (uint64_t)(random_unit(&climb->random) * (double)(high - low));
		uint32_t rank =
		        array_rank(climb->calls_before + first, end - first, sizeof call, call);
		const struct call_arc *arc = &climb->graph->arcs.items[first + rank - 1];
		if (arc_count(climb, arc) > 0)
			return arc->site;
	}
	return NONE;
}

static bool share_among_callers(struct climb *climb, uint32_t function, uint32_t depth,
                                double share)
{
	const struct call_arc *arcs = climb->graph->arcs.items;
	uint32_t first = function ? ARRAY_RANK(climb->graph->arcs, function - 1) : 0;
	uint32_t end = depth < MAX_CALLERS_DEEP ? ARRAY_RANK(climb->graph->arcs, function) : first;
	double smallest = SMALLEST_SPLIT * climb->graph->weight / climb->leaf.cost.weight;
	uint32_t drawn = share < smallest ? draw_caller(climb, first, end) : NONE;
	if (drawn != NONE)
		return climb_from(climb, drawn, depth, share);

	double calls = 0;
	for (uint32_t i = first; i < end; i++)
		calls += arc_count(climb, &arcs[i]);
	if (calls == 0)
		return add_stack(climb, depth, share);

	/* Callers with too little each are pooled, and one of them is drawn to stand for all. */
	double pooled = 0;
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
	AUTO_FREE uint64_t *calls_before = allocate(graph->arcs.count + 1, sizeof *calls_before);
	for (uint32_t i = 0; i < graph->arcs.count; i++)
		calls_before[i + 1] = calls_before[i] + graph->arcs.items[i].count;
	struct climb climb = {.graph = graph,
	                      .import = import,
	                      .random = random_seeded(1),
	                      .on_stack = on_stack,
	                      .calls_before = calls_before};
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
