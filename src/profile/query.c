#include "ptop/profile/query.h"

#include "ptop/profile/taming.h"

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

static void add_to_row(struct tally *tally, uint64_t key, struct cost cost)
{
	struct tally_row *row = ARRAY_SLOT(tally->rows, interner_add(&tally->keys, key));
	row->key = key;
	cost_add(&row->self, cost);
	row->own = row->total = row->self;
}

struct tally query_innermost_lines(const struct window *window, uint32_t function)
{
	struct tally tally = {0};
	for (uint32_t location = 0; location < window->catalog->locations.count; location++) {
		if (window->location_self[location].weight <= 0 ||
		    (function != NONE && !location_is_in(window->catalog, location, function)))
			continue;
		uint64_t key = frame_line_key(location_innermost(window->catalog, location));
		if (key != TALLY_SKIP)
			add_to_row(&tally, key, window->location_self[location]);
	}
	return tally;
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

static uint64_t address_key(const struct step *step, const void *context)
{
	bool wanted = step->level == 0 && step->location->module == *(const uint32_t *)context;
	return wanted ? step->location->elf_addr : TALLY_SKIP;
}

struct tally query_addresses(const struct window *window, uint32_t module)
{
	return tally_create(window, (struct tally_rule){address_key, &module, true});
}

static uint32_t entry_location(const struct window *window, const struct entry *entry)
{
	return window->counts->nodes.items[entry->node].location;
}

static struct tally tally_threads(const struct window *window, bool by_function)
{
	struct tally tally = {0};
	for (struct entry_cursor at = window_entries(window); entry_cursor_next(&at);) {
		uint32_t function =
		        location_frames(window->catalog, entry_location(window, at.entry))
		                ->function;
		add_to_row(&tally,
		           by_function ? key_pair(at.entry->thread, function) : at.entry->thread,
		           entry_cost(at.entry, at.factor));
	}
	return tally;
}

struct tally query_threads(const struct window *window)
{
	return tally_threads(window, false);
}

struct tally query_thread_functions(const struct window *window)
{
	return tally_threads(window, true);
}

double query_whole_run_percent(const struct window *window, uint32_t function)
{
	AUTO_FREE bool *is_inside = allocate(window->catalog->locations.count, sizeof *is_inside);
	for (uint32_t i = 0; i < window->catalog->locations.count; i++)
		is_inside[i] = location_is_in(window->catalog, i, function);

	double sum = 0, inside = 0;
	for (struct entry_cursor at = window_entries_between(window, 0, 0);
	     entry_cursor_next(&at);) {
		sum += at.entry->weight;
		inside += is_inside[entry_location(window, at.entry)] ? at.entry->weight : 0;
	}
	return sum > 0 ? 100 * inside / sum : 0;
}

/* The two trends that a location's time goes to: its function's, and its inlined callee's. */
struct trend_pair {
	uint32_t indexes[2];
};

static struct trend_pair *find_trends(const struct catalog *catalog, const struct trends *trends,
                                      bool innermost)
{
	struct trend_pair *pairs = allocate(catalog->locations.count, sizeof *pairs);
	for (uint32_t i = 0; i < catalog->locations.count; i++) {
		uint32_t host = location_frames(catalog, i)->function,
		         inner = location_innermost(catalog, i)->function;
		pairs[i].indexes[0] =
		        interner_find(&trends->keys, key_pair(NONE, innermost ? inner : host));
		pairs[i].indexes[1] =
		        host == inner ? NONE : interner_find(&trends->keys, key_pair(host, inner));
	}
	return pairs;
}

static void add_stretch(struct trends *trends, uint32_t stretch, const struct trend_pair *pairs,
                        struct entry_cursor at)
{
	double sum = 0;
	while (entry_cursor_next(&at)) {
		uint32_t leaf = taming_leaf(at.window, at.entry->node);
		const struct trend_pair *pair =
		        &pairs[at.window->counts->nodes.items[leaf].location];
		sum += at.entry->weight;
		for (size_t i = 0; i < LENGTH(pair->indexes); i++)
			if (pair->indexes[i] != NONE)
				trends->weights.items[pair->indexes[i] * TREND_LENGTH + stretch] +=
				        (float)at.entry->weight;
	}
	trends->sums[stretch] = (float)sum;
}

void query_trends(const struct window *window, struct trends *trends, bool innermost)
{
	int64_t end_ns = window_end_ns(window), span_ns = end_ns - window->lens.from_ns;
	if (window->lens.half_life_ns)
		span_ns = MIN(span_ns, 4 * window->lens.half_life_ns);
	ARRAY_RESIZE(trends->weights, trends->keys.keys.count * TREND_LENGTH);
	AUTO_FREE struct trend_pair *pairs = find_trends(window->catalog, trends, innermost);

	/* A slice goes to the stretch that holds its middle. The newest ends with end_ns. */
	for (uint32_t stretch = 0; stretch < TREND_LENGTH; stretch++) {
		int64_t from_ns = end_ns + 1 - span_ns * (TREND_LENGTH - stretch) / TREND_LENGTH;
		int64_t to_ns = end_ns + 1 - span_ns * (TREND_LENGTH - stretch - 1) / TREND_LENGTH;
		add_stretch(trends, stretch, pairs, window_entries_between(window, from_ns, to_ns));
	}
}

void trends_deinit(struct trends *trends)
{
	interner_deinit(&trends->keys);
	ARRAY_FREE(trends->weights);
}
