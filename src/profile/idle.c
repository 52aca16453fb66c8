#include "ptop/profile/idle.h"

#define CROWD 8
#define PARKED_SHARE 0.99

struct habit {
	uint32_t node; /* the stack that holds most of the thread's time, if one does */
	double lead, in_node, weight;
};

static void vote(struct habit *habit, const struct entry *entry, double weight)
{
	habit->lead += habit->node == entry->node ? weight : -weight;
	if (habit->lead < 0)
		*habit = (struct habit){.node = entry->node, .lead = -habit->lead};
}

static void measure(struct habit *habit, const struct entry *entry, double weight)
{
	habit->weight += entry->state == STATE_RUNNABLE ? 0 : weight;
	if (entry->node == habit->node && entry->state == STATE_BLOCKED)
		habit->in_node += weight;
}

static bool is_parked(const struct habit *habit)
{
	return habit->in_node > PARKED_SHARE * habit->weight;
}

/* Threads that each live for one request make no crowd: their wait is the news. A label with no
 * tid is a pool of threads. */
static double heads_in_crowd(const struct habit *habit, const struct thread_label *label,
                             double longest_life)
{
	if (!label->tid)
		return habit->weight / MAX(longest_life, 1);
	return habit->weight > longest_life / 2;
}

void idle_mark_crowds(struct window *window)
{
	uint32_t thread_count = window->counts->threads.count;
	AUTO_FREE struct habit *habits = allocate(thread_count, sizeof *habits);
	for (struct entry_cursor at = window_entries(window); entry_cursor_next(&at);)
		vote(&habits[at.entry->thread], at.entry, at.entry->weight * at.factor);
	for (struct entry_cursor at = window_entries(window); entry_cursor_next(&at);)
		measure(&habits[at.entry->thread], at.entry, at.entry->weight * at.factor);

	AUTO_FREE double *parked_at = allocate(window->counts->nodes.count, sizeof *parked_at);
	double longest_life = 0;
	for (uint32_t i = 0; i < thread_count; i++)
		if (window->counts->threads.items[i].tid)
			longest_life = MAX(longest_life, habits[i].weight);

	bool any_works = false;
	for (uint32_t i = 0; i < thread_count; i++) {
		if (is_parked(&habits[i]))
			parked_at[habits[i].node] += heads_in_crowd(
			        &habits[i], &window->counts->threads.items[i], longest_life);
		else
			any_works |= habits[i].weight > 0;
	}
	for (uint32_t i = 0; any_works && i < thread_count; i++) {
		bool idle = is_parked(&habits[i]) && parked_at[habits[i].node] >= CROWD;
		window->left_out[i] |= idle;
		window->idle_threads += idle;
	}
}
