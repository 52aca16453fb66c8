#include "ptop/profile/query.h"

/* What a query is about. */
struct subject {
	const struct catalog *catalog;
	uint32_t function, file, line;
};

static uint64_t function_key(const struct step *step, const void *context)
{
	(void)context;
	return step->frame->function;
}

struct tally query_functions(const struct window *window)
{
	return tally_create(window, (struct tally_rule){function_key, NULL, true});
}

static uint64_t hosted_key(const struct step *step, const void *context)
{
	(void)context;
	return key_pair((step->frame - step->level)->function, step->frame->function);
}

struct tally query_hosted_functions(const struct window *window)
{
	return tally_create(window, (struct tally_rule){hosted_key, NULL, true});
}

static uint64_t frame_line_key(const struct frame *frame)
{
	return frame->file == NONE ? TALLY_SKIP : key_pair(frame->file, frame->line);
}

static uint64_t line_key(const struct step *step, const void *context)
{
	const struct subject *subject = context;
	bool wanted = subject->function == NONE || subject->function == step->frame->function;
	return wanted ? frame_line_key(step->frame) : TALLY_SKIP;
}

struct tally query_lines(const struct window *window, uint32_t function)
{
	struct subject subject = {.function = function};
	return tally_create(window, (struct tally_rule){line_key, &subject, true});
}

static uint64_t innermost_line_key(const struct step *step, const void *context)
{
	const struct subject *subject = context;
	if (step->level + 1 < step->location->frame_count)
		return TALLY_SKIP;
	for (uint32_t up = 0; up <= step->level; up++)
		if ((step->frame - up)->function == subject->function)
			return frame_line_key(step->frame);
	return TALLY_SKIP;
}

struct tally query_innermost_lines(const struct window *window, uint32_t function)
{
	struct subject subject = {.function = function};
	return tally_create(window, (struct tally_rule){innermost_line_key, &subject, true});
}

static uint64_t caller_key(const struct step *step, const void *context)
{
	const struct subject *subject = context;
	return step->caller && step->frame->function == subject->function ? step->caller->function
	                                                                  : TALLY_SKIP;
}

struct tally query_callers(const struct window *window, uint32_t function)
{
	struct subject subject = {.function = function};
	return tally_create(window, (struct tally_rule){caller_key, &subject, false});
}

static uint64_t callee_key(const struct step *step, const void *context)
{
	const struct subject *subject = context;
	if (!step->caller)
		return TALLY_SKIP;
	if (step->caller->function == subject->function)
		return key_pair(NONE, step->frame->function);
	if (step->caller_row != NONE &&
	    subject->catalog->functions.items[step->caller->function].inlined)
		return key_pair(step->caller_row, step->frame->function);
	return TALLY_SKIP;
}

struct tally query_callees(const struct window *window, uint32_t function)
{
	struct subject subject = {.catalog = window->catalog, .function = function};
	return tally_create(window, (struct tally_rule){callee_key, &subject, false});
}

static uint64_t line_callee_key(const struct step *step, const void *context)
{
	const struct subject *subject = context;
	bool called_there = step->caller && step->caller->file == subject->file &&
	                    step->caller->line == subject->line;
	return called_there ? step->frame->function : TALLY_SKIP;
}

struct tally query_line_callees(const struct window *window, uint32_t file, uint32_t line)
{
	struct subject subject = {.file = file, .line = line};
	return tally_create(window, (struct tally_rule){line_callee_key, &subject, false});
}

static uint64_t path_key(const struct step *step, const void *context)
{
	(void)context;
	return key_pair(step->caller_row, step->frame->function);
}

struct tally query_call_tree(const struct window *window)
{
	return tally_create(window, (struct tally_rule){path_key, NULL, false});
}

struct tally query_threads(const struct window *window)
{
	struct tally tally = {0};
	ARRAY_EACH (slice, window->counts->slices) {
		double factor = window_slice_factor(window, slice);
		const struct entry *entries = &window->counts->entries.items[slice->first_entry];
		for (uint32_t i = 0; factor > 0 && i < slice->entry_count; i++) {
			if (!window_includes(window, &entries[i]))
				continue;
			struct tally_row *row = ARRAY_SLOT(
			        tally.rows, interner_add(&tally.keys, entries[i].thread));
			row->key = entries[i].thread;
			cost_add(&row->total, entry_cost(&entries[i], factor));
		}
	}
	return tally;
}

struct trends query_trends(const struct window *window, uint32_t count, int64_t stretch_ns)
{
	const struct counts *counts = window->counts;
	size_t cells = (size_t)window->catalog->functions.count * count;
	struct trends trends = {count, allocate(cells, sizeof(float))};
	AUTO_FREE double *sums = allocate(count, sizeof *sums);

	ARRAY_EACH (slice, counts->slices) {
		int64_t back = MAX(counts->end_ns - slice->end_ns, 0) / stretch_ns;
		if (back >= count || slice->start_ns < window->lens.from_ns)
			continue;
		size_t stretch = count - 1 - (size_t)back;
		const struct entry *entries = &counts->entries.items[slice->first_entry];
		for (uint32_t i = 0; i < slice->entry_count; i++) {
			if (!window_includes(window, &entries[i]))
				continue;
			uint32_t location = counts->nodes.items[entries[i].node].location;
			size_t function = location_frames(window->catalog, location)->function;
			trends.shares[function * count + stretch] += (float)entries[i].weight;
			sums[stretch] += entries[i].weight;
		}
	}
	for (size_t i = 0; i < cells; i++)
		trends.shares[i] =
		        sums[i % count] > 0 ? trends.shares[i] / (float)sums[i % count] : -1;
	return trends;
}
