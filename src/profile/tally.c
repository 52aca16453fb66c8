#include "ptop/profile/tally.h"

struct row_state {
	uint32_t counted_until; /* the end of the last subtree added to `total` */
	uint32_t owned_by;      /* the last node added to `own`, plus 1 */
};

/* A run of `level_rows`. Most locations have one frame, whose row stands here instead. */
struct location_rows {
	uint32_t first_or_row, count;
};

struct walk {
	const struct window *window;
	struct tally_rule rule;
	struct tally tally;
	ARRAY(struct row_state) states;
	struct location_rows *location_rows; /* when the rule ignores callers */
	ARRAY(uint32_t) level_rows;
	uint32_t *innermost_rows; /* by node, when it does not */
};

static uint32_t find_row(struct walk *walk, const struct step *step)
{
	uint64_t key = walk->rule.key(step, walk->rule.context);
	if (key == TALLY_SKIP)
		return NONE;

	uint32_t row = interner_add(&walk->tally.keys, key);
	if (row == walk->tally.rows.count) {
		ARRAY_PUSH(walk->tally.rows, {.key = key});
		ARRAY_PUSH(walk->states, {0});
	}
	return row;
}

static inline void charge(struct walk *walk, uint32_t index, uint32_t node, bool is_innermost)
{
	if (index == NONE)
		return;
	struct tally_row *row = &walk->tally.rows.items[index];
	struct row_state *state = &walk->states.items[index];
	if (node >= state->counted_until) {
		cost_add(&row->total, walk->window->total[node]);
		state->counted_until = walk->window->counts->nodes.items[node].end;
	}

	struct cost self = walk->window->self[node];
	if (self.weight <= 0)
		return;
	if (state->owned_by != node + 1)
		cost_add(&row->own, self);
	state->owned_by = node + 1;
	if (is_innermost)
		cost_add(&row->self, self);
}

static struct step first_step(const struct catalog *catalog, uint32_t location)
{
	return (struct step){.location = &catalog->locations.items[location],
	                     .frame = location_frames(catalog, location),
	                     .caller_row = NONE};
}

static void enter_from_caller(struct walk *walk, uint32_t index)
{
	const struct stack_node *nodes = walk->window->counts->nodes.items;
	struct step step = first_step(walk->window->catalog, nodes[index].location);
	uint32_t parent = nodes[index].parent;
	if (parent != NONE) {
		step.caller = location_innermost(walk->window->catalog, nodes[parent].location);
		step.caller_row = walk->innermost_rows[parent];
	}
	for (; step.level < step.location->frame_count; step.level++) {
		step.caller_row = find_row(walk, &step);
		step.caller = step.frame++;
		charge(walk, step.caller_row, index, step.level + 1 == step.location->frame_count);
	}
	walk->innermost_rows[index] = step.caller_row;
}

static struct location_rows find_location_rows(struct walk *walk, uint32_t location)
{
	struct step step = first_step(walk->window->catalog, location);
	if (step.location->frame_count == 1)
		return (struct location_rows){find_row(walk, &step), 1};
	struct location_rows rows = {walk->level_rows.count, step.location->frame_count};
	for (; step.level < rows.count; step.level++, step.frame++)
		ARRAY_PUSH(walk->level_rows, find_row(walk, &step));
	return rows;
}

static void enter_alone(struct walk *walk, uint32_t index)
{
	uint32_t location = walk->window->counts->nodes.items[index].location;
	struct location_rows *rows = &walk->location_rows[location];
	if (!rows->count)
		*rows = find_location_rows(walk, location);
	const uint32_t *by_level = rows->count == 1 ? &rows->first_or_row
	                                            : &walk->level_rows.items[rows->first_or_row];
	for (uint32_t level = 0; level < rows->count; level++)
		charge(walk, by_level[level], index, level + 1 == rows->count);
}

struct tally tally_create(const struct window *window, struct tally_rule rule)
{
	struct walk walk = {.window = window, .rule = rule};
	ARRAY_RESIZE(walk.states, 0);
	ARRAY_RESIZE(walk.level_rows, 0);
	ARRAY_RESIZE(walk.tally.rows, 0);
	if (rule.ignores_callers)
		walk.location_rows =
		        allocate(window->catalog->locations.count, sizeof *walk.location_rows);
	else
		walk.innermost_rows = allocate(window->counts->nodes.count, sizeof(uint32_t));

	for (uint32_t index = 0; index < window->counts->nodes.count;) {
		if (window->total[index].weight <= 0)
			index = window->counts->nodes.items[index].end;
		else if (rule.ignores_callers)
			enter_alone(&walk, index++);
		else
			enter_from_caller(&walk, index++);
	}
	free(walk.location_rows);
	free(walk.innermost_rows);
	ARRAY_FREE(walk.level_rows);
	ARRAY_FREE(walk.states);
	return walk.tally;
}

void tally_deinit(struct tally *tally)
{
	ARRAY_FREE(tally->rows);
	interner_deinit(&tally->keys);
}

struct tally_row tally_find(const struct tally *tally, uint64_t key)
{
	uint32_t row = interner_find(&tally->keys, key);
	return row == NONE ? (struct tally_row){.key = key} : tally->rows.items[row];
}

int tally_by_total(const void *left, const void *right)
{
	const struct tally_row *a = left, *b = right;
	int order = COMPARE(b->total.weight, a->total.weight);
	return order ? order : COMPARE(a->key, b->key);
}

int tally_by_own(const void *left, const void *right)
{
	const struct tally_row *a = left, *b = right;
	int order = COMPARE(b->own.weight, a->own.weight);
	return order ? order : tally_by_total(left, right);
}

int tally_by_self(const void *left, const void *right)
{
	const struct tally_row *a = left, *b = right;
	int order = COMPARE(b->self.weight, a->self.weight);
	return order ? order : tally_by_total(left, right);
}
