/* The report as JSON. Self time belongs to the innermost frame, inlined or not. */
#include "ptop/base/text.h"
#include "ptop/format/format.h"
#include "ptop/profile/query.h"

#include <jansson.h>
#include <math.h>

static json_t *clean_string(const char *text)
{
	AUTO_FREE char *clean = text_clean(text);
	return json_string(clean);
}

static double rounded(double percent)
{
	return round(percent * 1000) / 1000;
}

static json_t *error_bar(const struct window *window, double percent)
{
	return has_error_bars(window) ? json_real(rounded(percent)) : json_null();
}

static json_t *with_shares(json_t *object, const struct window *window, const struct tally_row *row)
{
	double self_error = window_error_percent(window, row->self);
	double total_error = window_error_percent(window, row->total);
	json_object_update_new(
	        object, json_pack("{sf sf so so so}", "self_pct",
	                          rounded(window_percent(window, row->self.weight)), "total_pct",
	                          rounded(window_percent(window, row->total.weight)), "error_pct",
	                          error_bar(window, MAX(self_error, total_error)), "self_error_pct",
	                          error_bar(window, self_error), "total_error_pct",
	                          error_bar(window, total_error)));
	return object;
}

static json_t *list_functions(const struct window *window)
{
	const struct catalog *catalog = window->catalog;
	AUTO_TALLY struct tally functions = query_functions(window);
	for (uint32_t i = 0; i < catalog->functions.count; i++)
		if (catalog->functions.items[i].calls && interner_find(&functions.keys, i) == NONE)
			ARRAY_PUSH(functions.rows, {.key = i}); /* called, but never sampled */
	ARRAY_SORT(functions.rows, tally_by_self);
	json_t *list = json_array();
	ARRAY_EACH (row, functions.rows) {
		const struct function *function = &catalog->functions.items[row->key];
		json_t *object = json_pack(
		        "{ss ss* ss sb so* ss*}", "name", function->name, "signature",
		        function->signature != function->name ? function->signature : NULL,
		        "module", catalog->modules.items[function->module].name, "inlined",
		        function->inlined, "file",
		        function->file == NONE ? NULL
		                               : clean_string(catalog->files.items[function->file]),
		        "note", function->note);
		if (function->calls)
			json_object_set_new(object, "calls",
			                    json_integer((json_int_t)function->calls));
		json_array_append_new(list, with_shares(object, window, row));
	}
	return list;
}

static json_t *list_lines(const struct window *window)
{
	AUTO_TALLY struct tally lines = query_lines(window, NONE);
	ARRAY_SORT(lines.rows, tally_by_self);
	json_t *list = json_array();
	ARRAY_EACH (row, lines.rows) {
		json_t *object =
		        json_pack("{so sI}", "file",
		                  clean_string(window->catalog->files.items[key_high(row->key)]),
		                  "line", (json_int_t)key_low(row->key));
		json_array_append_new(list, with_shares(object, window, row));
	}
	return list;
}

/* A script that reads total_ns must never be handed bytes. */
static const char *total_key(const struct window *window)
{
	return weighs_time(window) ? "total_ns" : "total";
}

static json_t *list_threads(const struct window *window)
{
	AUTO_TALLY struct tally threads = query_threads(window);
	ARRAY_SORT(threads.rows, tally_by_total);
	json_t *list = json_array();
	ARRAY_EACH (row, threads.rows) {
		const struct thread_label *thread = &window->counts->threads.items[row->key];
		json_array_append_new(
		        list, json_pack("{si si so so sI sf}", "pid", thread->pid, "tid",
		                        thread->tid, "name", clean_string(thread->name), "process",
		                        clean_string(thread->process_name), total_key(window),
		                        (json_int_t)row->total.weight, "total_pct",
		                        rounded(window_percent(window, row->total.weight))));
	}
	return list;
}

static json_t *list_modules(const struct window *window)
{
	json_t *list = json_array();
	ARRAY_EACH (module, window->catalog->modules)
		if (module->kind != MODULE_KIND_NONE)
			json_array_append_new(
			        list, json_pack("{ss so ss ss*}", "name", module->name, "path",
			                        clean_string(module->path), "build_id",
			                        module->build_id, "hint", module->hint));
	return list;
}

static json_t *list_durations(const struct call_times *times)
{
	json_t *list = json_array();
	for (unsigned index = 0; index < DURATION_CLASSES; index++)
		if (times->classes[index])
			json_array_append_new(
			        list, json_pack("{sI sI sI}", "from_ns",
			                        (json_int_t)call_times_class_start_ns(times, index),
			                        "to_ns", (json_int_t)2 << index, "calls",
			                        (json_int_t)times->classes[index]));
	return list;
}

static json_t *number_if(bool known, double value)
{
	return known ? json_integer(llround(value)) : json_null();
}

static json_t *describe_times(const struct call_times *times)
{
	return json_pack("{sI sI so so so sI so}", "finished", (json_int_t)times->finished,
	                 "unfinished", (json_int_t)times->unfinished, "p50_ns",
	                 number_if(times->finished, (double)times->p50_ns), "p99_ns",
	                 number_if(times->finished, (double)times->p99_ns), "max_ns",
	                 number_if(times->finished, (double)times->max_ns), "resolution_ns",
	                 (json_int_t)times->resolution_ns, "histogram", list_durations(times));
}

static json_t *list_counts(const struct window *window)
{
	static const char *const kinds[READING_KINDS] = {
	        [READING_SOUGHT] = "not found",  [READING_ABSENT] = "not found",
	        [READING_REFUSED] = "refused",   [READING_EXACT] = "exact",
	        [READING_ESTIMATE] = "estimate", [READING_AT_LEAST] = "at least",
	};
	json_t *list = json_array();
	ARRAY_EACH (reading, window->snapshot->readings.list) {
		bool has_hits = reading_has_hits(reading);
		json_t *object = json_pack(
		        "{ss ss* ss* so ss so so so so si so ss*}", "where", reading->where,
		        "function", reading->name[0] ? reading->name : NULL, "file",
		        reading->file[0] ? reading->file : NULL, "line",
		        number_if(reading->line, reading->line), "kind", kinds[reading->kind],
		        "hits", number_if(has_hits, reading->hits), "error",
		        number_if(reading->kind == READING_ESTIMATE, reading->error),
		        "hits_per_second",
		        has_hits ? json_real(rounded(reading_rate_hz(reading))) : json_null(),
		        weighs_time(window) ? "cpu_ns_per_hit" : "events_per_hit",
		        reading->weight_per_hit > 0 ? json_real(rounded(reading->weight_per_hit))
		                                    : json_null(),
		        "places", reading->places, "doubtful", json_boolean(reading->doubtful),
		        "note", reading->note[0] ? reading->note : NULL);
		if (reading->timed && has_hits)
			json_object_update_new(object, describe_times(&reading->times));
		json_array_append_new(list, object);
	}
	return list;
}

bool json_write(FILE *stream, const struct report *report, struct failure *why)
{
	const struct window *window = report->window;
	const struct run_info *run = &window->snapshot->run;
	json_t *root = json_pack(
	        "{so ss ss* ss sI ss sI sI sI sf sI sf sI ss* so so so so so}", "command",
	        clean_string(run->command), "backend", run->backend, "passed_over",
	        run->passed_over[0] ? run->passed_over : NULL, "mode",
	        window->lens.wall ? "wall" : "cpu", "samples", (json_int_t)window->samples, "unit",
	        weighs_time(window) ? "nanoseconds" : run->unit, total_key(window),
	        (json_int_t)window->sum.weight, "charged_ns", (json_int_t)run->charged_ns,
	        "duration_ns", (json_int_t)window->counts->end_ns, "rate_hz", round(run->rate_hz),
	        "lost", (json_int_t)run->lost, "cut_pct",
	        rounded(window_percent(window, window->cut_weight)), "idle_threads",
	        (json_int_t)window->idle_threads, "empty_because",
	        window->sum.weight > 0 ? NULL : window_why_empty(window), "functions",
	        list_functions(window), "lines", list_lines(window), "threads",
	        list_threads(window), "modules", list_modules(window), "counts",
	        list_counts(window));
	if (!root)
		return fail(why, 0, "cannot put the profile into JSON");
	json_dumpf(root, stream, JSON_INDENT(1) | JSON_REAL_PRECISION(9));
	putc('\n', stream);
	json_decref(root);
	return true;
}
