/* gmon.out, as in <sys/gmon_out.h>. */
#include "ptop/base/interner.h"
#include "ptop/format/format.h"
#include "ptop/format/gmon_layout.h"

#include <math.h>
#include <string.h>
#include <sys/gmon_out.h>

#define LARGEST_GAP 256    /* bins of nothing that are cheaper than another record */
#define MOST_TICKS 1e9     /* gprof adds in 32 bits */
#define FINEST_RATE 100000 /* so that rounding a decayed weight loses next to nothing */

struct bin {
	uint64_t addr;
	uint64_t ticks;
};

struct gmon {
	FILE *stream;
	const struct window *window;
	struct gmon_layout layout;
	uint32_t rate;      /* ticks in one of the dimension */
	double unit_weight; /* of one of the dimension */
	char dimension[16]; /* a name, and in the last byte its abbreviation */
};

static void put(const struct gmon *gmon, uint64_t value, size_t size)
{
	fwrite(&value, size, 1, gmon->stream);
}

/* Returns whether any bin had more than a record can hold, and so has ticks left. */
static bool write_histogram(const struct gmon *gmon, struct bin *bins, uint32_t count)
{
	uint64_t end = bins[count - 1].addr + GMON_BIN_SIZE;
	put(gmon, GMON_TAG_TIME_HIST, 1);
	put(gmon, bins->addr, gmon->layout.word_size);
	put(gmon, end, gmon->layout.word_size);
	put(gmon, (end - bins->addr) / GMON_BIN_SIZE, 4);
	put(gmon, gmon->rate, 4);
	fwrite(gmon->dimension, sizeof gmon->dimension, 1, gmon->stream);

	bool ticks_left = false;
	for (uint64_t addr = bins->addr; addr < end; addr += GMON_BIN_SIZE) {
		uint64_t ticks = bins->addr == addr ? MIN(bins->ticks, UINT16_MAX) : 0;
		put(gmon, ticks, 2);
		if (bins->addr == addr) {
			bins->ticks -= ticks;
			ticks_left |= bins++->ticks > 0;
		}
	}
	return ticks_left;
}

static void write_histograms(const struct gmon *gmon)
{
	const struct window *window = gmon->window;
	struct interner addresses = {0};
	ARRAY(double) weights = {0};
	for (uint32_t node = 0; node < window->counts->nodes.count; node++)
		if (window->self[node].weight > 0)
			*ARRAY_SLOT(
			        weights,
			        interner_add(&addresses,
			                     gmon_place_of(&gmon->layout, window, node).addr)) +=
			        window->self[node].weight;

	ARRAY(struct bin) bins = {0};
	ARRAY_EACH (weight, weights)
		ARRAY_PUSH(bins, {addresses.keys.items[weight - weights.items],
		                  (uint64_t)llround(*weight * gmon->rate / gmon->unit_weight)});
	if (!bins.count) /* gprof wants one record even so */
		ARRAY_PUSH(bins, {gmon->layout.outside_addr, 0});
	ARRAY_SORT(bins, compare_leading_key);

	/* A full bin is repeated, so it gets a record to itself. */
	for (uint32_t first = 0, end; first < bins.count; first = end) {
		for (end = first + 1; end < bins.count && bins.items[end].ticks <= UINT16_MAX &&
		                      bins.items[first].ticks <= UINT16_MAX &&
		                      bins.items[end].addr - bins.items[end - 1].addr <=
		                              (uint64_t)LARGEST_GAP * GMON_BIN_SIZE;)
			end++;
		while (write_histogram(gmon, bins.items + first, end - first))
			continue;
	}
	interner_deinit(&addresses);
	ARRAY_FREE(weights);
	ARRAY_FREE(bins);
}

struct arc {
	uint64_t from, to;
	double weight;
};

/* gprof shares a function's time among its callers by their counts, so an arc counts samples. */
static void write_arcs(const struct gmon *gmon)
{
	const struct window *window = gmon->window;
	const struct stack_node *nodes = window->counts->nodes.items;
	struct interner sites = {0}, pairs = {0};
	ARRAY(struct arc) arcs = {0};
	for (uint32_t node = 0; node < window->counts->nodes.count; node++) {
		if (nodes[node].parent == NONE || window->total[node].weight <= 0)
			continue;
		uint64_t from = gmon_place_of(&gmon->layout, window, nodes[node].parent).addr;
		struct gmon_place callee = gmon_place_of(&gmon->layout, window, node);
		uint64_t to = MIN(callee.start + 1, callee.end - 1);
		struct arc *arc =
		        ARRAY_SLOT(arcs, interner_add(&pairs, key_pair(interner_add(&sites, from),
		                                                       interner_add(&sites, to))));
		*arc = (struct arc){from, to, arc->weight + window->total[node].weight};
	}

	double sample_weight = window->sum.weight / (double)MAX(window->samples, 1);
	ARRAY_EACH (arc, arcs) {
		put(gmon, GMON_TAG_CG_ARC, 1);
		put(gmon, arc->from, gmon->layout.word_size);
		put(gmon, arc->to, gmon->layout.word_size);
		put(gmon, (uint64_t)CLAMP(round(arc->weight / sample_weight), 1, UINT32_MAX), 4);
	}
	interner_deinit(&sites);
	interner_deinit(&pairs);
	ARRAY_FREE(arcs);
}

static void choose_scale(struct gmon *gmon)
{
	const struct window *window = gmon->window;
	const char *unit = weighs_time(window) ? "seconds" : window->snapshot->run.unit;
	double unit_weight = weighs_time(window) ? 1e9 : 1;
	int exponent = 0;
	while (window->sum.weight / (unit_weight * pow(10, exponent)) > MOST_TICKS)
		exponent += 3;
	gmon->unit_weight = unit_weight * pow(10, exponent);
	gmon->rate = FINEST_RATE;
	while (gmon->rate > 1 && window->sum.weight / gmon->unit_weight * gmon->rate > MOST_TICKS)
		gmon->rate /= 10;

	AUTO_FREE char *name =
	        exponent ? string_format("1e%d %s", exponent, unit) : string_copy(unit);
	memcpy(gmon->dimension, name, MIN(strlen(name), sizeof gmon->dimension - 2));
	gmon->dimension[sizeof gmon->dimension - 1] = *unit;
}

bool gmon_write(FILE *stream, const struct report *report, struct failure *why)
{
	(void)why;
	struct gmon gmon = {.stream = stream,
	                    .window = report->window,
	                    .layout = gmon_layout_of(report->window)};
	choose_scale(&gmon);

	struct gmon_hdr header = {
	        .cookie = {'g', 'm', 'o', 'n'}, .version = {GMON_VERSION}, .spare = GMON_OWN_MARK};
	fwrite(&header, sizeof header, 1, stream);
	write_histograms(&gmon);
	write_arcs(&gmon);
	return true;
}
