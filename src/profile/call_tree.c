#include "ptop/profile/call_tree.h"

#include "ptop/base/interner.h"

#include <string.h>

#define SMALLEST_BRANCH 0.0005

struct builder {
	struct call_tree tree;
	struct interner steps; /* (node, function), for all children but a node's newest */
	ARRAY(uint32_t) destinations;
};

static struct builder builder_create(void)
{
	struct builder builder = {0};
	ARRAY_PUSH(builder.tree.nodes, {.function = NONE, .parent = NONE});
	return builder;
}

static struct call_tree builder_finish(struct builder *builder)
{
	interner_deinit(&builder->steps);
	ARRAY_FREE(builder->destinations);
	return builder->tree;
}

/* Most nodes have one child, and those need no table. Returns 0 for none. */
static uint32_t find_child(const struct builder *builder, uint32_t parent, uint32_t function)
{
	uint32_t newest = builder->tree.nodes.items[parent].first_child;
	if (!newest || builder->tree.nodes.items[newest].function == function)
		return newest;
	uint32_t step = interner_find(&builder->steps, key_pair(parent, function));
	return step == NONE ? 0 : builder->destinations.items[step];
}

static uint32_t add_child(struct builder *builder, uint32_t parent, uint32_t function)
{
	struct call_tree *tree = &builder->tree;
	struct call_node *above = &tree->nodes.items[parent];
	struct call_node child = {
	        .path = (above->path ^ above->path >> 31 ^ (function + 1)) *
	                UINT64_C(0x9e3779b97f4a7c15),
	        .function = function,
	        .parent = parent,
	        .next_sibling = above->first_child,
	};
	if (child.next_sibling) {
		interner_add(&builder->steps,
		             key_pair(parent, tree->nodes.items[child.next_sibling].function));
		ARRAY_PUSH(builder->destinations, child.next_sibling);
	}
	above->first_child = tree->nodes.count;
	ARRAY_PUSH(tree->nodes, child);
	return tree->nodes.count - 1;
}

/* Where a function leads from a node: up to `above`, where it already stands, or to a child. */
static uint32_t follow(struct builder *builder, uint32_t from, uint32_t function, uint32_t above)
{
	if (above) {
		builder->tree.nodes.items[above].recursive = true;
		return above;
	}
	uint32_t child = find_child(builder, from, function);
	return child ? child : add_child(builder, from, function);
}

/* The nodes from the root down to one of them. No function stands on it twice. */
struct trail {
	uint32_t end;
	uint32_t *places; /* by function: its node on the trail, or 0 */
};

/* A parent's number is below its children's, so the greater of two nodes is not above the other. */
static void move_trail(struct trail *trail, const struct call_node *nodes, uint32_t end)
{
	uint32_t fork = trail->end;
	for (uint32_t other = end; fork != other;) {
		if (fork < other) {
			other = nodes[other].parent;
		} else {
			trail->places[nodes[fork].function] = 0;
			fork = nodes[fork].parent;
		}
	}
	for (uint32_t node = end; node != fork; node = nodes[node].parent)
		trail->places[nodes[node].function] = node;
	trail->end = end;
}

struct call_tree call_tree_top_down(const struct window *window)
{
	struct builder builder = builder_create();
	AUTO_FREE uint32_t *places = allocate(window->catalog->functions.count, sizeof *places);
	struct trail trail = {.places = places};
	const struct stack_node *stacks = window->counts->nodes.items;
	AUTO_FREE uint32_t *reached = allocate(window->counts->nodes.count, sizeof *reached);
	for (uint32_t i = 0; i < window->counts->nodes.count; i++) {
		if (window->total[i].weight <= 0) {
			i = stacks[i].end - 1;
			continue;
		}
		reached[i] = stacks[i].parent == NONE ? 0 : reached[stacks[i].parent];
		for (const struct frame *frame =
		             location_frames(window->catalog, stacks[i].location);
		     frame <= location_innermost(window->catalog, stacks[i].location); frame++) {
			move_trail(&trail, builder.tree.nodes.items, reached[i]);
			reached[i] = follow(&builder, reached[i], frame->function,
			                    places[frame->function]);
		}
		cost_add(&builder.tree.nodes.items[reached[i]].self, window->self[i]);
	}

	struct call_node *nodes = builder.tree.nodes.items;
	for (uint32_t i = builder.tree.nodes.count - 1; i > 0; i--) {
		cost_add(&nodes[i].total, nodes[i].self);
		cost_add(&nodes[nodes[i].parent].total, nodes[i].total);
	}
	return builder_finish(&builder);
}

/* One stack, being read from its leaf to its root. */
struct climber {
	uint32_t node;
	uint32_t leaf, stack;
	uint32_t frames_left; /* at that stack node's location */
};

static uint32_t find_above(const struct call_tree *tree, uint32_t node, uint32_t function)
{
	while (node && tree->nodes.items[node].function != function)
		node = tree->nodes.items[node].parent;
	return node;
}

/* Moves to the next frame that is not on the climber's path yet. False at the root. */
static bool climb(struct builder *builder, const struct window *window, struct climber *climber)
{
	const struct stack_node *stacks = window->counts->nodes.items;
	for (;;) {
		if (!climber->frames_left) {
			climber->stack = stacks[climber->stack].parent;
			if (climber->stack == NONE)
				return false;
			climber->frames_left =
			        window->catalog->locations.items[stacks[climber->stack].location]
			                .frame_count;
		}
		const struct frame *frames =
		        location_frames(window->catalog, stacks[climber->stack].location);
		uint32_t function = frames[--climber->frames_left].function;
		uint32_t node = find_child(builder, climber->node, function);
		if (!node)
			node = follow(builder, climber->node, function,
			              find_above(&builder->tree, climber->node, function));
		if (node <= climber->node)
			continue;
		struct call_node *reached = &builder->tree.nodes.items[node];
		cost_add(&reached->total, window->self[climber->leaf]);
		reached->self = climber->node ? reached->self : reached->total;
		climber->node = node;
		return true;
	}
}

struct call_tree call_tree_bottom_up(const struct window *window)
{
	struct builder builder = builder_create();
	builder.tree.nodes.items->total = window->sum;
	ARRAY(struct climber) climbers = {0};
	for (uint32_t i = 0; i < window->counts->nodes.count; i++)
		if (window->self[i].weight > 0)
			ARRAY_PUSH(climbers,
			           {0, i, i,
			            window->catalog->locations
			                    .items[window->counts->nodes.items[i].location]
			                    .frame_count});

	/* All climb one level at a time, so a branch's weight is known before it is followed. */
	while (climbers.count) {
		uint32_t kept = 0;
		ARRAY_EACH (climber, climbers)
			if (builder.tree.nodes.items[climber->node].total.weight >=
			            SMALLEST_BRANCH * window->sum.weight &&
			    climb(&builder, window, climber))
				climbers.items[kept++] = *climber;
		climbers.count = kept;
	}
	ARRAY_FREE(climbers);
	return builder_finish(&builder);
}

uint32_t call_tree_heaviest_child(const struct call_tree *tree, uint32_t node)
{
	const struct call_node *nodes = tree->nodes.items;
	uint32_t best = nodes[node].first_child;
	for (uint32_t child = best; child; child = nodes[child].next_sibling)
		best = nodes[child].total.weight > nodes[best].total.weight ? child : best;
	return best;
}

uint32_t call_tree_descend(const struct call_tree *tree, uint32_t node, double share)
{
	for (uint32_t child; (child = call_tree_heaviest_child(tree, node)); node = child)
		if (node && tree->nodes.items[child].total.weight <
		                    share * tree->nodes.items[node].total.weight)
			break;
	return node;
}

struct ordering {
	const struct call_node *nodes;
	const struct catalog *names;
};

static int compare_children(const void *left, const void *right, void *context)
{
	const struct ordering *ordering = context;
	const struct call_node *a = &ordering->nodes[*(const uint32_t *)left],
	                       *b = &ordering->nodes[*(const uint32_t *)right];
	int order = ordering->names ? strcmp(ordering->names->functions.items[a->function].name,
	                                     ordering->names->functions.items[b->function].name)
	                            : COMPARE(b->total.weight, a->total.weight);
	return order ? order : COMPARE(a->function, b->function);
}

uint32_t call_tree_order(struct call_tree *tree, uint32_t node, const struct catalog *names_or_null)
{
	struct call_node *nodes = tree->nodes.items;
	if (nodes[node].ordered || !nodes[node].first_child)
		return nodes[node].first_child;

	ARRAY(uint32_t) children = {0};
	for (uint32_t child = nodes[node].first_child; child; child = nodes[child].next_sibling)
		ARRAY_PUSH(children, child);
	qsort_r(children.items, children.count, sizeof(uint32_t), compare_children,
	        &(struct ordering){nodes, names_or_null});

	uint32_t *link = &nodes[node].first_child;
	ARRAY_EACH (child, children) {
		*link = *child;
		link = &nodes[*child].next_sibling;
	}
	*link = 0;
	nodes[node].ordered = true;
	ARRAY_FREE(children);
	return nodes[node].first_child;
}
