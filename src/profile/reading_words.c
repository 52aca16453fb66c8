#include "ptop/profile/reading_words.h"

#include "ptop/base/clock.h"
#include "ptop/base/figure.h"
#include "ptop/base/short_name.h"

#include <stdio.h>
#include <string.h>

static const char *const marks[READING_KINDS] = {
        [READING_EXACT] = "", [READING_ESTIMATE] = "~", [READING_AT_LEAST] = ">"};

char *reading_title(const struct reading *reading, int width)
{
	if (reading->file[0] && !reading->name[0])
		return string_format("%s:%u", text_basename(reading->file), reading->line);
	bool is_overload = strchr(reading->where, '(');
	return short_name_fit(reading->name[0] && !is_overload ? reading->name : reading->where,
	                      width);
}

const char *reading_absence(bool is_final)
{
	return is_final ? "not found in any code that was loaded; check the spelling, and build "
	                  "with -g for lines and inlined functions"
	                : "not found so far; it will be counted if a library or a child brings it";
}

static struct figure figure_per_hit(const struct reading *reading, const struct run_info *run)
{
	return run->unit[0] ? figure_brief(reading->weight_per_hit)
	                    : figure_duration(reading->weight_per_hit);
}

char *reading_summary(const struct reading *reading, const struct run_info *run)
{
	if (reading->kind == READING_REFUSED)
		return string_format("cannot be %s: %s", reading->timed ? "timed" : "counted",
		                     reading->note);
	if (!run->started)
		return string_copy("not counted before sampling starts");
	if (!reading_has_hits(reading))
		return string_copy(reading->kind == READING_SOUGHT ? "searching the debug info"
		                                                   : reading_absence(run->ended));

	static const char *const hedges[READING_KINDS] = {[READING_EXACT] = "",
	                                                  [READING_ESTIMATE] = "about ",
	                                                  [READING_AT_LEAST] = "at least "};
	const char *noun = reading->name[0] ? "call" : "hit";
	char error[48] = "", cost[96] = "", since[48] = "";
	if (reading->kind == READING_ESTIMATE && reading->hits > 0)
		snprintf(error, sizeof error, " (+-%.0f%%)",
		         MAX(100 * reading->error / reading->hits, 1));
	if (reading->weight_per_hit > 0)
		snprintf(cost, sizeof cost, ", %s %s a %s", figure_per_hit(reading, run).text,
		         run->unit[0] ? run->unit : "of CPU", noun);
	if (reading->from_ns >= SECOND)
		snprintf(since, sizeof since, " since %s", figure_clock(reading->from_ns).text);
	return string_format("%s%s%s %s%s%s%s, %s%s a second%s", hedges[reading->kind],
	                     figure_count(reading->hits).text, reading->doubtful ? "?" : "", noun,
	                     reading->hits == 1 ? "" : "s", error, since, marks[reading->kind],
	                     figure_brief(reading_rate_hz(reading)).text, cost);
}

static char *describe_time(const struct call_times *times, int64_t time_ns)
{
	return string_format("%s%s", time_ns < times->resolution_ns ? "under " : "",
	                     figure_duration((double)MAX(time_ns, times->resolution_ns)).text);
}

char *reading_times(const struct reading *reading)
{
	const struct call_times *times = &reading->times;
	if (!times->finished)
		return times->unfinished
		               ? string_format(
		                         "no return was seen, from %s calls: they end in a tail "
		                         "call or an exception, or go on",
		                         figure_count((double)times->unfinished).text)
		               : NULL;
	AUTO_FREE char *median = describe_time(times, times->p50_ns);
	AUTO_FREE char *high = describe_time(times, times->p99_ns);
	AUTO_FREE char *most = describe_time(times, times->max_ns);
	return string_format("median %s, 99%% %s, max %s; %s timed, %s unfinished", median, high,
	                     most, figure_count((double)times->finished).text,
	                     figure_count((double)times->unfinished).text);
}

char *reading_brief(const struct reading *reading, const struct run_info *run, bool in_full)
{
	if (!reading_has_hits(reading))
		return string_copy(reading->kind == READING_SOUGHT ? "..." : "no count");
	const char *mark = marks[reading->kind];
	AUTO_FREE char *total = string_format(
	        "%s%s%s", mark, (*mark ? figure_brief : figure_count)(reading->hits).text,
	        reading->doubtful ? "?" : "");
	if (!in_full)
		return string_copy(total);
	return string_format("%s  %s%s/s%s%s", total, mark,
	                     figure_brief(reading_rate_hz(reading)).text,
	                     reading->weight_per_hit > 0 ? "  " : "",
	                     reading->weight_per_hit > 0 ? figure_per_hit(reading, run).text : "");
}

struct class_range call_times_range(const struct call_times *times)
{
	struct class_range range = {0};
	for (unsigned index = 0; index < DURATION_CLASSES; index++) {
		if (!times->classes[index])
			continue;
		range.first = range.end ? range.first : index;
		range.end = index + 1;
		range.most = MAX(range.most, times->classes[index]);
	}
	return range;
}
