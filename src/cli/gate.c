#include "ptop/cli/gate.h"

#include "ptop/base/short_name.h"
#include "ptop/format/units.h"
#include "ptop/profile/diff.h"

#include <math.h>
#include <string.h>

#define MIN_POINTS 0.1
#define MAX_ROWS 30
#define NAME_WIDTH 100

static const char *why_incomparable(const struct window *baseline, const struct window *current)
{
	if (baseline->sum.weight <= 0)
		return "the baseline is empty; record it again";
	if (current->sum.weight <= 0)
		return "this profile is empty; run the program for longer";
	if (strcmp(baseline->snapshot->run.unit, current->snapshot->run.unit) != 0 ||
	    baseline->lens.wall != current->lens.wall)
		return "they measure different things; use the same -e, --wall or --sample-type "
		       "for both";
	return NULL;
}

static double growth(struct change change)
{
	return change.after - change.before;
}

static void print_change(FILE *stream, struct change change, bool knows_noise)
{
	fprintf(stream, "%6.1f %6.1f %+6.1f%c", change.before, change.after, growth(change),
	        change_is_noise(change) ? '~' : ' ');
	if (knows_noise)
		fprintf(stream, "%5.1f  ", change.noise);
	else
		fprintf(stream, "%7s", "");
}

static void print_rows(FILE *stream, const struct diff *diff, bool knows_noise)
{
	fprintf(stream, "\n%-28s%s\n%s%sFUNCTION\n", "  SELF%", " TOTAL%",
	        "BEFORE  AFTER CHANGE    +-  ", "BEFORE  AFTER CHANGE    +-  ");
	uint32_t shown = 0;
	ARRAY_EACH (row, diff->rows) {
		if (MAX(fabs(growth(row->self)), fabs(growth(row->total))) < MIN_POINTS ||
		    shown++ >= MAX_ROWS)
			continue;
		AUTO_FREE char *name = short_name_fit(row->name, NAME_WIDTH);
		print_change(stream, row->self, knows_noise);
		print_change(stream, row->total, knows_noise);
		fprintf(stream, "%s\n", name);
	}
	if (shown > MAX_ROWS)
		fprintf(stream, "and %u more\n", shown - MAX_ROWS);
	fprintf(stream, "\nShares are of each profile's own total. %s\n",
	        knows_noise ? "~ marks a change within the noise (+-, the 95% interval)."
	                    : "The noise is not known, since a profile has no count of samples.");
}

static bool grew_too_much(struct change change, double max_growth)
{
	return growth(change) > max_growth && !change_is_noise(change);
}

static bool passes(FILE *stream, const struct window *current, const struct diff_row *row,
                   double max_growth)
{
	if (row->current == NONE)
		return true;
	/* The total of [cut] says how well stacks were followed, not what anything costs. */
	bool is_marker = current->catalog->functions.items[row->current].module == MODULE_MARKERS;
	bool by_self = grew_too_much(row->self, max_growth);
	if (!by_self && (is_marker || !grew_too_much(row->total, max_growth)))
		return true;

	struct change change = by_self ? row->self : row->total;
	AUTO_FREE char *name = short_name_fit(row->name, NAME_WIDTH);
	fprintf(stream,
	        "FAILED: the %s share of %s grew from %.1f%% to %.1f%%, by more than %g points.\n",
	        by_self ? "self" : "total", name, change.before, change.after, max_growth);
	return false;
}

static bool judge(FILE *stream, const struct window *current, const struct diff *diff,
                  double max_growth)
{
	bool passed = true;
	ARRAY_EACH (row, diff->rows)
		passed &= passes(stream, current, row, max_growth);
	if (passed)
		fprintf(stream, "No function grew by more than %g points and beyond the noise.\n",
		        max_growth);
	return passed;
}

bool gate_compare(const struct window *baseline, const struct window *current, double max_growth,
                  FILE *stream)
{
	AUTO_FREE char *before = amount_describe(baseline, baseline->sum.weight);
	AUTO_FREE char *after = amount_describe(current, current->sum.weight);
	fprintf(stream, "ptop: %s, against %s in the baseline\n", after, before);
	const char *obstacle = why_incomparable(baseline, current);
	if (obstacle) {
		fprintf(stream, "Cannot compare the profiles: %s.\n", obstacle);
		return max_growth <= 0;
	}

	struct diff diff = diff_functions(baseline, current);
	print_rows(stream, &diff, has_error_bars(baseline) && has_error_bars(current));
	bool passed = max_growth <= 0 || judge(stream, current, &diff, max_growth);
	ARRAY_FREE(diff.rows);
	return passed;
}
