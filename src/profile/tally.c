#include "ptop/profile/tally.h"

/* A frame on the path from a root to the node in hand. */
struct visit {
	const struct frame *frame;
	uint32_t row;
	uint32_t end; /* of its node's subtree */
};

struct row_state {
	uint32_t on_path;
	uint32_t owned_by; /* the last node added to `own`, plus 1 */
};

struct walk {
	const struct window *window;
	struct tally_rule rule;
	struct tally tally;
	ARRAY(struct visit) path;
	ARRAY(struct row_state) states;
	uint32_t *frame_rows; /* by frame: its row + 2, so that 0 is unknown and 1 is NONE */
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

static uint32_t recall_row(struct walk *walk, const struct step *step)
{
	if (!walk->frame_rows)
		return find_row(walk, step);

	uint32_t *known = &walk->frame_rows[step->location->first_frame + step->level];
	if (!*known)
		*known = find_row(walk, step) + 2;
	return *known - 2;
}

static void charge(struct walk *walk, uint32_t index, const struct step *step)
{
	struct tally_row *row = &walk->tally.rows.items[index];
	struct row_state *state = &walk->states.items[index];
	struct cost self = walk->window->self[step->node];

	if (state->on_path++ == 0)
		cost_add(&row->total, walk->window->total[step->node]);
	if (self.weight <= 0)
		return;
	if (state->owned_by != step->node + 1)
		cost_add(&row->own, self);
	state->owned_by = step->node + 1;
	if (step->level + 1 == step->location->frame_count)
		cost_add(&row->self, self);
}

static void enter(struct walk *walk, uint32_t index)
{
	const struct stack_node *node = &walk->window->counts->nodes.items[index];
	const struct catalog *catalog = walk->window->catalog;
	struct step step = {
	        .location = &catalog->locations.items[node->location],
	        .frame = location_frames(catalog, node->location),
	        .caller = walk->path.count ? ARRAY_LAST(walk->path).frame : NULL,
	        .caller_row = walk->path.count ? ARRAY_LAST(walk->path).row : NONE,
	        .node = index,
	};
	for (; step.level < step.location->frame_count; step.level++) {
		uint32_t row = recall_row(walk, &step);
		if (row == NONE && walk->frame_rows) { /* nothing below depends on it */
			step.frame++;
			continue;
		}
		if (row != NONE)
			charge(walk, row, &step);
		ARRAY_PUSH(walk->path, {step.frame, row, node->end});
		step.caller = step.frame++;
		step.caller_row = row;
	}
}

static void leave_until(struct walk *walk, uint32_t index)
{
	for (; walk->path.count && ARRAY_LAST(walk->path).end <= index; walk->path.count--)
		if (ARRAY_LAST(walk->path).row != NONE)
			walk->states.items[ARRAY_LAST(walk->path).row].on_path--;
}

struct tally tally_create(const struct window *window, struct tally_rule rule)
{
	struct walk walk = {.window = window, .rule = rule};
	ARRAY_RESIZE(walk.states, 0);
	ARRAY_RESIZE(walk.tally.rows, 0);
	if (rule.ignores_callers)
		walk.frame_rows = allocate(window->catalog->frames.count, sizeof(uint32_t));

	for (uint32_t index = 0; index < window->counts->nodes.count;) {
		if (window->total[index].weight <= 0) {
			index = window->counts->nodes.items[index].end;
			continue;
		}
		leave_until(&walk, index);
		enter(&walk, index++);
	}
	free(walk.frame_rows);
	ARRAY_FREE(walk.path);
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
