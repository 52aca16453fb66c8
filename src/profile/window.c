#include "ptop/profile/window.h"

#include "ptop/base/clock.h"
#include "ptop/profile/idle.h"
#include "ptop/profile/taming.h"

#include <math.h>
#include <string.h>

#define HALF_LIVES_KEPT 12
#define Z_95 1.96

static double slice_factor(const struct entry_cursor *cursor, const struct slice *slice)
{
	int64_t middle_ns = slice->start_ns + (slice->end_ns - slice->start_ns) / 2;
	if (middle_ns < cursor->from_ns || (cursor->to_ns && middle_ns >= cursor->to_ns))
		return 0;
	if (!cursor->half_life_ns)
		return 1;

	int64_t age_ns = MAX(cursor->window->counts->end_ns - slice->end_ns, 0);
	double half_lives = (double)age_ns / (double)cursor->half_life_ns;
	return half_lives > HALF_LIVES_KEPT ? 0 : exp2(-half_lives);
}

struct entry_cursor window_entries_between(const struct window *window, int64_t from_ns,
                                           int64_t to_ns)
{
	return (struct entry_cursor){.window = window, .from_ns = from_ns, .to_ns = to_ns};
}

struct entry_cursor window_entries(const struct window *window)
{
	struct entry_cursor cursor =
	        window_entries_between(window, window->lens.from_ns, window->lens.to_ns);
	cursor.half_life_ns = window->lens.half_life_ns;
	return cursor;
}

double window_slice_factor(const struct window *window, const struct slice *slice)
{
	struct entry_cursor cursor = window_entries(window);
	return slice_factor(&cursor, slice);
}

struct entry_cursor entry_cursor_next_slice(struct entry_cursor cursor)
{
	const struct counts *counts = cursor.window->counts;
	for (ptrdiff_t next = cursor.slice ? cursor.slice - counts->slices.items + 1 : 0;
	     next < counts->slices.count; next++) {
		cursor.slice = &counts->slices.items[next];
		cursor.factor = slice_factor(&cursor, cursor.slice);
		if (cursor.factor > 0 && cursor.slice->entry_count) {
			cursor.entry = &counts->entries.items[cursor.slice->first_entry];
			cursor.slice_end = cursor.entry + cursor.slice->entry_count;
			return cursor;
		}
	}
	cursor.entry = NULL;
	return cursor;
}

static bool is_cut(const struct window *window, uint32_t location)
{
	const struct location *at = &window->catalog->locations.items[location];
	return at->module == MODULE_MARKERS && at->elf_addr == MARKER_CUT;
}

static void sum_subtrees(struct window *window)
{
	for (uint32_t index = window->counts->nodes.count; index-- > 0;) {
		const struct stack_node *node = &window->counts->nodes.items[index];
		if (window->self[index].weight > 0) {
			cost_add(&window->total[index], window->self[index]);
			cost_add(&window->location_self[node->location], window->self[index]);
		}

		struct cost total = window->total[index];
		if (total.weight > 0)
			cost_add(node->parent == NONE ? &window->sum : &window->total[node->parent],
			         total);
		if (node->parent == NONE && is_cut(window, node->location))
			window->cut_weight += total.weight;
	}
}

static bool is_in_scope(const struct lens *lens, const struct thread_label *thread)
{
	if (lens->scope == SCOPE_ALL)
		return true;
	/* Threads that were pooled have no numbers, only their process's name. */
	if (thread->pid != lens->thread.pid ||
	    (!thread->pid && strcmp(thread->name, lens->thread.name) != 0))
		return false;
	return lens->scope == SCOPE_PROCESS || thread->tid == lens->thread.tid;
}

struct window *window_create(struct snapshot *snapshot, struct lens lens)
{
	struct window *window = NEW(struct window);
	*window = (struct window){
	        .snapshot = snapshot_hold(snapshot),
	        .catalog = &snapshot->catalog,
	        .counts = &snapshot->counts,
	        .lens = lens,
	        .idle_threads = snapshot->run.saved.idle_threads,
	        .self = allocate(snapshot->counts.nodes.count, sizeof(struct cost)),
	        .total = allocate(snapshot->counts.nodes.count, sizeof(struct cost)),
	        .location_self = allocate(snapshot->catalog.locations.count, sizeof(struct cost)),
	        .left_out = allocate(snapshot->counts.threads.count, sizeof(bool)),
	};
	ARRAY_EACH (thread, snapshot->counts.threads)
		window->left_out[thread - snapshot->counts.threads.items] =
		        !is_in_scope(&lens, thread);
	if (lens.wall && lens.scope != SCOPE_THREAD)
		idle_mark_crowds(window);
	for (struct entry_cursor at = window_entries(window); entry_cursor_next(&at);) {
		cost_add(&window->self[at.entry->node], entry_cost(at.entry, at.factor));
		window->samples += at.entry->samples;
	}
	taming_apply(window);
	sum_subtrees(window);
	return window;
}

void window_destroy(struct window *window)
{
	if (!window)
		return;
	snapshot_release(window->snapshot);
	free(window->self);
	free(window->total);
	free(window->location_self);
	free(window->left_out);
	taming_release(window->tamed);
	free(window);
}

struct lens window_stretch(const struct window *window)
{
	const struct run_info *run = &window->snapshot->run;
	struct lens lens = window->lens;
	lens.from_ns = MAX(lens.from_ns, run->saved.from_ns);
	lens.to_ns = lens.to_ns ? lens.to_ns : run->saved.to_ns;
	lens.half_life_ns = lens.half_life_ns ? lens.half_life_ns : run->saved.half_life_ns;
	return lens;
}

int64_t window_end_ns(const struct window *window)
{
	return window->lens.to_ns ? window->lens.to_ns : window->counts->end_ns;
}

double window_span_ns(const struct window *window)
{
	struct lens stretch = window_stretch(window);
	double length_ns = (double)((stretch.to_ns ? stretch.to_ns : window->counts->end_ns) -
	                            stretch.from_ns);
	double half_life_ns = (double)stretch.half_life_ns;
	return half_life_ns > 0 ? half_life_ns / M_LN2 * (1 - exp2(-length_ns / half_life_ns))
	                        : length_ns;
}

double window_percent(const struct window *window, double weight)
{
	return window->sum.weight > 0 ? 100 * weight / window->sum.weight : 0;
}

/* The number of equal, independent samples that would give this share its variance. */
static double effective_samples(const struct window *window, struct cost cost)
{
	double share = cost.weight / window->sum.weight;
	double rest_square = MAX(window->sum.square - cost.square, 0);
	double spread = cost.square * (1 - share) * (1 - share) + rest_square * share * share;
	double squared_sum = window->sum.weight * window->sum.weight;

	if (share < 1e-9 || share > 1 - 1e-9 || spread <= 0)
		return squared_sum / window->sum.square;
	return share * (1 - share) * squared_sum / spread;
}

double window_error_percent(const struct window *window, struct cost cost)
{
	if (window->sum.square <= 0)
		return 0;

	/* The longer arm of Wilson's interval, which stays honest near 0% and 100%. */
	double share = MIN(cost.weight / window->sum.weight, 1);
	double pull = Z_95 * Z_95 / effective_samples(window, cost);
	double centre = (share + pull / 2) / (1 + pull);
	double radius = sqrt(share * (1 - share) * pull + pull * pull / 4) / (1 + pull);
	return 100 * (fabs(centre - share) + radius);
}

bool window_is_thin(const struct window *window, struct cost cost)
{
	return window_error_percent(window, cost) > window_percent(window, cost.weight);
}

const char *window_why_empty(const struct window *window)
{
	const struct run_info *run = &window->snapshot->run;
	if (!run->started)
		return run->ended ? "The program ended before sampling was to start; lower --after."
		                  : "Sampling has not started yet.";
	if (window->lens.to_ns)
		return "No samples in this stretch of time; w leaves it.";
	if (window->lens.scope != SCOPE_ALL)
		return "No samples of this thread or process; t picks another.";
	if (window->lens.from_ns > 0)
		return window->lens.wall ? "Waiting for the first samples of wall time."
		                         : "No samples since the reset; u undoes it.";
	if (run->unit[0])
		return run->ended ? "The target caused none of these events."
		                  : "The target has caused none of these events lately.";
	if (window->counts->entries.count && window->lens.half_life_ns)
		return "The target has used no CPU lately; w shows the whole run, and W where it "
		       "waits.";
	if (window->counts->end_ns < 100 * MILLISECOND)
		return run->ended ? "The run was too short for a sample; run it for longer, or "
		                    "raise -F."
		                  : "Waiting for the first samples.";
	return "The target used next to no CPU: it was waiting or stopped. Wall time (--wall, or "
	       "W) shows where.";
}

bool window_is_mostly_waiting(const struct window *window)
{
	struct lens stretch = window_stretch(window);
	int64_t end_ns = stretch.to_ns ? stretch.to_ns : window->counts->end_ns;
	int64_t from_ns =
	        stretch.half_life_ns ? MAX(end_ns - 3 * SECOND, stretch.from_ns) : stretch.from_ns;
	return !window->lens.wall && weighs_time(window) && window->snapshot->run.pid &&
	       end_ns - MAX(from_ns, 0) > SECOND / 2 &&
	       snapshot_cpu_use(window->snapshot, from_ns, end_ns) < 0.3;
}
