#include "ptop/profile/diff.h"

#include "ptop/base/pool.h"
#include "ptop/base/text.h"
#include "ptop/profile/query.h"

#include <math.h>

struct pairing {
	struct diff_row row;
	struct cost self[2], total[2];
};

struct matcher {
	struct pool names;
	struct interner keys;
	ARRAY(struct pairing) pairings;
};

static void add_side(struct matcher *matcher, const struct window *window, bool by_line,
                     bool is_current)
{
	const struct catalog *catalog = window->catalog;
	AUTO_TALLY struct tally tally =
	        by_line ? query_innermost_lines(window, NONE) : query_functions(window);
	ARRAY_EACH (row, tally.rows) {
		uint32_t number = by_line ? key_high(row->key) : key_low(row->key);
		struct diff_row label = {
		        .name = by_line ? catalog->files.items[number]
		                        : catalog->functions.items[number].name,
		        .module = by_line ? "" : function_module(catalog, number)->name,
		        .line = by_line ? key_low(row->key) : 0,
		        .current = is_current ? number : NONE,
		};
		uint32_t name = pool_number(pool_string(
		        &matcher->names, by_line ? text_basename(label.name) : label.name));
		struct pairing *pairing =
		        ARRAY_SLOT(matcher->pairings,
		                   interner_add(&matcher->keys, key_pair(name, label.line)));
		if (row->total.weight > pairing->total[is_current].weight) {
			pairing->row = label;
			/* Overloads may call one another, so their totals cannot be added. */
			pairing->total[is_current] = row->total;
		}
		cost_add(&pairing->self[is_current], row->self);
		if (pairing->self[is_current].weight > pairing->total[is_current].weight)
			pairing->total[is_current] = pairing->self[is_current];
	}
}

static struct change compare(const struct window *baseline, const struct window *current,
                             const struct cost costs[2])
{
	return (struct change){
	        .before = window_percent(baseline, costs[0].weight),
	        .after = window_percent(current, costs[1].weight),
	        .noise = hypot(window_error_percent(baseline, costs[0]),
	                       window_error_percent(current, costs[1])),
	};
}

static double size_of(struct change change)
{
	return fabs(change.after - change.before);
}

static int by_change(const void *left, const void *right)
{
	const struct diff_row *a = left, *b = right;
	int order = COMPARE(size_of(b->self), size_of(a->self));
	return order ? order : COMPARE(size_of(b->total), size_of(a->total));
}

static struct diff diff_by(const struct window *baseline, const struct window *current,
                           bool by_line)
{
	struct matcher matcher = {0};
	add_side(&matcher, baseline, by_line, false);
	add_side(&matcher, current, by_line, true);

	struct diff diff = {0};
	ARRAY_EACH (pairing, matcher.pairings) {
		pairing->row.self = compare(baseline, current, pairing->self);
		pairing->row.total = compare(baseline, current, pairing->total);
		ARRAY_PUSH(diff.rows, pairing->row);
	}
	ARRAY_SORT(diff.rows, by_change);
	pool_deinit(&matcher.names);
	interner_deinit(&matcher.keys);
	ARRAY_FREE(matcher.pairings);
	return diff;
}

struct diff diff_functions(const struct window *baseline, const struct window *current)
{
	return diff_by(baseline, current, false);
}

struct diff diff_lines(const struct window *baseline, const struct window *current)
{
	return diff_by(baseline, current, true);
}

bool change_is_noise(struct change change)
{
	return size_of(change) <= change.noise;
}
