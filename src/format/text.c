/* The report for people to read. */
#include "ptop/base/text.h"
#include "ptop/base/clock.h"
#include "ptop/base/figure.h"
#include "ptop/base/short_name.h"
#include "ptop/format/format.h"
#include "ptop/format/units.h"
#include "ptop/profile/query.h"
#include "ptop/profile/reading_words.h"
#include "ptop/symbol/source.h"

#include <math.h>
#include <string.h>

#define MIN_PERCENT 0.1
#define MAX_FUNCTIONS 40
#define MAX_CALLERS 15
#define MAX_THREADS 10
#define NAME_WIDTH 100
#define ANNOTATED_FILES 5
#define ANNOTATED_LINES 20
#define ANNOTATED_PERCENT 1.0
#define CONTEXT_LINES 1
#define LINE_WIDTH 160
#define LAST_LINE 10000000U /* a damaged file may name any */

/* A file from another tool may give no duration, count of samples or rate. */
static void write_summary(FILE *stream, const struct window *window)
{
	const struct run_info *run = &window->snapshot->run;
	AUTO_FREE char *amount = amount_describe(window, window->sum.weight);
	fputs(amount, stream);
	if (window->counts->end_ns)
		fprintf(stream, " in %s", figure_duration((double)window->counts->end_ns).text);
	if ((window->samples || run->rate_hz > 0) && strcmp(run->unit, "samples") != 0)
		fprintf(stream, ", %s samples", figure_count((double)window->samples).text);
	fprintf(stream, ", %s", run->backend);
	if (run->rate_hz > 0)
		fprintf(stream, " at %s", figure_rate(run->rate_hz).text);
	fprintf(stream, ", lost %lu, cut stacks %.1f%%\n", run->lost,
	        window_percent(window, window->cut_weight));
}

static void write_header(FILE *stream, const struct window *window)
{
	const struct run_info *run = &window->snapshot->run;
	AUTO_FREE char *command = text_clean(run->command);
	fprintf(stream, "ptop: %s\n", command);
	write_summary(stream, window);
	struct lens stretch = window_stretch(window);
	if (stretch.from_ns || stretch.to_ns)
		fprintf(stream, "Only the time from %.1f s to %.1f s is counted.\n",
		        seconds_from_ns(stretch.from_ns),
		        seconds_from_ns(stretch.to_ns ? stretch.to_ns : window->counts->end_ns));
	if (stretch.half_life_ns)
		fprintf(stream, "Times are decayed, with a half-life of %g s.\n",
		        seconds_from_ns(stretch.half_life_ns));
	if (run->passed_over[0])
		fprintf(stream, "Backends passed over:\n%s\n", run->passed_over);
	if (window->idle_threads)
		fprintf(stream, "%u idle threads, parked in one wait, are left out.\n",
		        window->idle_threads);
	if (window->sum.weight <= 0)
		fprintf(stream, "\nThe profile is empty. %s\n", window_why_empty(window));
	else if (window_is_mostly_waiting(window))
		fputs("The target mostly waits, which CPU time does not show; --wall does.\n",
		      stream);
}

static void write_shares(FILE *stream, const struct window *window, struct cost self,
                         struct cost total)
{
	struct cost costs[] = {self, total};
	for (size_t i = 0; i < LENGTH(costs); i++) {
		if (costs[i].weight <= 0)
			fprintf(stream, "%13s", "");
		else if (!has_error_bars(window))
			fprintf(stream, "%6.1f%7s", window_percent(window, costs[i].weight), "");
		else
			fprintf(stream, "%6.1f%c%5.1f ", window_percent(window, costs[i].weight),
			        window_is_thin(window, costs[i]) ? '?' : ' ',
			        window_error_percent(window, costs[i]));
	}
}

static void write_function(FILE *stream, const struct window *window, const struct outline_row *row)
{
	AUTO_FREE char *name =
	        short_name_fit(window->catalog->functions.items[row->function].name, NAME_WIDTH);
	const char *module = function_module(window->catalog, row->function)->name;
	write_shares(stream, window, row->self, row->total);
	if (row->host != NONE)
		fprintf(stream, "   %s  [inlined]\n", name);
	else
		fprintf(stream, " %s%s%s%s\n", name, *module ? "  (" : "", module,
		        *module ? ")" : "");
}

static void write_functions(FILE *stream, const struct window *window, bool by_total)
{
	struct outline outline = query_outline(window, by_total);
	fprintf(stream, "\n SELF%%   +-  TOTAL%%   +-   FUNCTIONS BY %s %s%s\n",
	        by_total ? "TOTAL" : "SELF", weighs_time(window) ? "TIME" : "COST",
	        by_total ? ", CALLEES INCLUDED" : "");
	uint32_t shown = 0;
	double rest = 0;
	bool full = false;
	ARRAY_EACH (row, outline.rows) {
		if (row->host == NONE &&
		    (window_percent(window, by_total ? row->total.weight : row->self.weight) <
		             MIN_PERCENT ||
		     shown++ >= (by_total ? MAX_CALLERS : MAX_FUNCTIONS))) {
			full = true;
			rest += row->self.weight;
		}
		if (!full && (row->host == NONE || !by_total))
			write_function(stream, window, row);
	}
	if (!by_total && window_percent(window, rest) >= MIN_PERCENT)
		fprintf(stream, "%6.1f%21sall others\n", window_percent(window, rest), "");
	ARRAY_FREE(outline.rows);
}

static int by_calls(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	return a->calls != b->calls ? COMPARE(b->calls, a->calls) : strcmp(a->name, b->name);
}

static void write_calls(FILE *stream, const struct catalog *catalog)
{
	ARRAY(struct function) called = {0};
	ARRAY_EACH (function, catalog->functions)
		if (function->calls)
			ARRAY_PUSH(called, *function);
	ARRAY_SORT(called, by_calls);
	if (called.count)
		fprintf(stream, "\n%26s FUNCTIONS BY CALLS (%u)\n", "CALLS ", called.count);
	for (uint32_t i = 0; i < MIN(called.count, MAX_FUNCTIONS); i++) {
		AUTO_FREE char *name = short_name_fit(called.items[i].name, NAME_WIDTH);
		fprintf(stream, "%25s  %s\n", figure_count((double)called.items[i].calls).text,
		        name);
	}
	ARRAY_FREE(called);
}

static void write_histogram(FILE *stream, const struct call_times *times)
{
	static const char bar[] = "########################################";
	struct class_range range = call_times_range(times);
	for (unsigned index = range.first; index < range.end; index++)
		fprintf(stream, "  %9s to %-9s %13s  %.*s\n",
		        figure_duration((double)call_times_class_start_ns(times, index)).text,
		        figure_duration(exp2(index + 1)).text,
		        figure_count((double)times->classes[index]).text,
		        (int)ceil((double)strlen(bar) * (double)times->classes[index] /
		                  (double)range.most),
		        bar);
}

static void write_readings(FILE *stream, const struct snapshot *snapshot)
{
	fputs(snapshot->readings.list.count ? "\nCOUNTS\n" : "", stream);
	ARRAY_EACH (reading, snapshot->readings.list) {
		AUTO_FREE char *title = reading_title(reading, NAME_WIDTH);
		AUTO_FREE char *summary = reading_summary(reading, &snapshot->run);
		AUTO_FREE char *times = reading_times(reading);
		fprintf(stream, " %s: %s\n", title, summary);
		if (times)
			fprintf(stream, "   %s\n", times);
		write_histogram(stream, &reading->times);
		if (reading_has_hits(reading) && reading->note[0])
			fprintf(stream, "   %s\n", reading->note);
	}
}

static bool is_near_hot_line(const struct tally *hot, uint32_t file, uint32_t line)
{
	ARRAY_EACH (row, hot->rows)
		if (key_high(row->key) == file &&
		    key_low(row->key) - line + CONTEXT_LINES <= 2 * CONTEXT_LINES)
			return true;
	return false;
}

static void annotate_file(FILE *stream, const struct report *report, const struct tally *costs,
                          const struct tally *hot, uint32_t file)
{
	const struct catalog *catalog = report->window->catalog;
	struct source source;
	source_load(&source, catalog->files.items[file], catalog_file_module(catalog, file),
	            (struct source_search){report->source_maps, true});
	AUTO_FREE char *path = text_clean(source.path);
	fprintf(stream, "\n SELF%%   +-  TOTAL%%   +-    LINE  %s%s%s\n", path,
	        source.error   ? ": "
	        : source.newer ? ": newer than the binary, so lines may have moved"
	                       : "",
	        source.error ? strerror(source.error) : "");

	uint32_t last = 0;
	ARRAY_EACH (row, hot->rows)
		if (key_high(row->key) == file)
			last = MAX(last, MIN(key_low(row->key), LAST_LINE) + CONTEXT_LINES);
	for (uint32_t line = 1; line <= last; line++) {
		struct tally_row row = tally_find(costs, key_pair(file, line));
		if (!is_near_hot_line(hot, file, line) ||
		    (line > source.lines.count && row.total.weight <= 0))
			continue;
		AUTO_FREE char *text = short_name_clip(source_line(&source, line), LINE_WIDTH);
		write_shares(stream, report->window, row.self, row.total);
		fprintf(stream, "%6u  %s\n", line, text);
	}
	source_deinit(&source);
}

static void write_lines(FILE *stream, const struct report *report)
{
	AUTO_TALLY struct tally costs = query_lines(report->window, NONE);
	AUTO_TALLY struct tally hot = {0};
	ARRAY_COPY(hot.rows, costs.rows);
	ARRAY_SORT(hot.rows, tally_by_self);
	uint32_t hot_count = 0;
	while (hot_count < MIN(hot.rows.count, ANNOTATED_LINES) &&
	       window_percent(report->window, hot.rows.items[hot_count].self.weight) >=
	               ANNOTATED_PERCENT)
		hot_count++;

	hot.rows.count = hot_count;

	struct interner files = {0};
	ARRAY_EACH (row, hot.rows)
		interner_add(&files, key_high(row->key));
	for (uint32_t i = 0; i < MIN(files.keys.count, ANNOTATED_FILES); i++)
		annotate_file(stream, report, &costs, &hot, (uint32_t)files.keys.items[i]);
	interner_deinit(&files);
}

static void write_threads(FILE *stream, const struct window *window)
{
	AUTO_TALLY struct tally threads = query_threads(window);
	ARRAY_SORT(threads.rows, tally_by_total);
	if (threads.rows.count < 2)
		return;
	fprintf(stream, "\nTOTAL%%       PID      TID  THREADS (%u)\n", threads.rows.count);
	for (uint32_t i = 0; i < MIN(threads.rows.count, MAX_THREADS); i++) {
		const struct thread_label *thread =
		        &window->counts->threads.items[threads.rows.items[i].key];
		AUTO_FREE char *name = text_clean(thread->name);
		fprintf(stream, "%6.1f  %8d %8d  %s%s\n",
		        window_percent(window, threads.rows.items[i].total.weight), thread->pid,
		        thread->tid, name,
		        thread->tid || !window->snapshot->run.pid ? "" : " (ended threads)");
	}
}

static void write_notes(FILE *stream, const struct window *window)
{
	const struct catalog *catalog = window->catalog;
	AUTO_TALLY struct tally functions = query_functions(window);
	AUTO_FREE double *module_weights = allocate(catalog->modules.count, sizeof *module_weights);
	fputs(has_error_bars(window)
	              ? "\n+- is the 95% interval, in points; ? marks a share that rests on too "
	                "few samples.\n"
	              : "\nThere are no error bars, since the number of samples is not known.\n",
	      stream);
	ARRAY_EACH (row, functions.rows) {
		const struct function *function = &catalog->functions.items[row->key];
		module_weights[function->module] += row->self.weight;
		if (function->note && function->name[0] == '[' &&
		    function->module != MODULE_WAITS &&
		    window_percent(window, row->total.weight) >= 1)
			fprintf(stream, "%s: %s\n", function->name, function->note);
	}
	ARRAY_EACH (module, catalog->modules)
		if (module->hint &&
		    window_percent(window, module_weights[module - catalog->modules.items]) >= 1)
			fprintf(stream, "%s: %s\n", module->name, module->hint);
}

bool text_write(FILE *stream, const struct report *report, struct failure *why)
{
	(void)why;
	write_header(stream, report->window);
	write_readings(stream, report->window->snapshot);
	if (report->window->sum.weight <= 0)
		return true;
	write_functions(stream, report->window, false);
	write_functions(stream, report->window, true);
	write_calls(stream, report->window->catalog);
	write_lines(stream, report);
	write_threads(stream, report->window);
	write_notes(stream, report->window);
	return true;
}
