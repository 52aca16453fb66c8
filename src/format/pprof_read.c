/* Reads a pprof file: what it says of the run, and then its names and samples. */
#include "ptop/base/text.h"
#include "ptop/format/pprof_reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_RUN_NS (INT64_MAX / 16) /* leaves room for arithmetic on times */

static bool check_outline(struct pprof_reader *reader)
{
	uint64_t version = record_number(&reader->profile, PROFILE_VERSION);
	reader->import->in_preorder = reader->own = version;
	if (reader->damaged || !record_number(&reader->extents, PROFILE_SAMPLE_TYPE) ||
	    !record_number(&reader->extents, PROFILE_STRING)) {
		fail(reader->import->why, 0, "cannot open %s: it is not pprof, or is cut short",
		     reader->import->path);
		return suggest(reader->import->why,
		               "ptop opens pprof files, folded stacks in UTF-8, "
		               "and PROGRAM gmon.out");
	}
	if (version <= PPROF_VERSION)
		return true;
	fail(reader->import->why, 0,
	     "cannot open %s: it is in version %" PRIu64 " of ptop's format", reader->import->path,
	     version);
	return suggest(reader->import->why, "this ptop reads up to version %d; use a newer one",
	               PPROF_VERSION);
}

static bool read_string(struct pprof_reader *reader, struct bytes text, void *context)
{
	(void)context;
	reader->damaged |= !text.start || (!reader->strings.count && text.size);
	if (text.start)
		ARRAY_PUSH(reader->strings,
		           import_raw_text(reader->import, (const char *)text.start, text.size));
	return true;
}

static int64_t record_time_ns(struct pprof_reader *reader, const struct record *record,
                              unsigned number)
{
	uint64_t ns = record_number(record, number);
	reader->damaged |= ns > LONGEST_RUN_NS;
	return (int64_t)MIN(ns, LONGEST_RUN_NS);
}

static double record_amount(struct pprof_reader *reader, const struct record *record,
                            unsigned number)
{
	double amount = field_real(record_field(record, number));
	reader->damaged |= !(amount >= 0 && amount <= IMPORT_MAX_WEIGHT);
	return amount;
}

static void read_run(struct pprof_reader *reader)
{
	struct run_info *run = &reader->import->snapshot->run;
	struct record record;
	record_read(reader, record_field(&reader->profile, PROFILE_RUN)->bytes, &record);
	snprintf(run->command, sizeof run->command, "%s",
	         record_raw_text(reader, &record, RUN_COMMAND));
	text_copy(run->backend, sizeof run->backend, record_text(reader, &record, RUN_BACKEND));
	text_copy(run->unit, sizeof run->unit, record_text(reader, &record, RUN_UNIT));
	text_copy(run->passed_over, sizeof run->passed_over,
	          record_raw_text(reader, &record, RUN_PASSED_OVER));
	run->pid = (pid_t)record_number(&record, RUN_PID);
	run->process_count = (uint32_t)record_number(&record, RUN_PROCESS_COUNT);
	run->thread_count = (uint32_t)record_number(&record, RUN_THREAD_COUNT);
	run->rate_hz = record_amount(reader, &record, RUN_RATE_HZ);
	run->lost = record_number(&record, RUN_LOST);
	run->charged_ns = record_time_ns(reader, &record, RUN_CHARGED_NS);
	run->wall = record_number(&record, RUN_WALL);
	run->saved.from_ns = record_time_ns(reader, &record, RUN_FROM_NS);
	run->saved.to_ns = record_time_ns(reader, &record, RUN_TO_NS);
	run->saved.half_life_ns = record_time_ns(reader, &record, RUN_HALF_LIFE_NS);
	run->saved.idle_threads = (uint32_t)record_number(&record, RUN_IDLE_THREADS);
}

static bool read_slice(struct pprof_reader *reader, struct bytes message, void *context)
{
	struct counts *counts = context;
	struct record record;
	record_read(reader, message, &record);
	struct slice slice = {.start_ns = record_time_ns(reader, &record, SLICE_START_NS),
	                      .end_ns = record_time_ns(reader, &record, SLICE_END_NS),
	                      .cpu_ns = record_amount(reader, &record, SLICE_CPU_NS)};
	reader->damaged |=
	        slice.end_ns <= slice.start_ns ||
	        (counts->slices.count && slice.end_ns < ARRAY_LAST(counts->slices).start_ns);
	ARRAY_PUSH(counts->slices, slice);
	return true;
}

static void read_times(struct pprof_reader *reader, struct bytes message, struct call_times *times)
{
	struct record record;
	record_read(reader, message, &record);
	*times = (struct call_times){
	        .unfinished = record_number(&record, TIMES_UNFINISHED),
	        .p50_ns = record_time_ns(reader, &record, TIMES_P50_NS),
	        .p99_ns = record_time_ns(reader, &record, TIMES_P99_NS),
	        .max_ns = record_time_ns(reader, &record, TIMES_MAX_NS),
	        .resolution_ns = record_time_ns(reader, &record, TIMES_RESOLUTION_NS),
	};
	struct cursor classes = cursor_at(record_field(&record, TIMES_CLASSES)->bytes, 0);
	for (unsigned index = 0; index < DURATION_CLASSES; index++)
		times->finished += times->classes[index] = cursor_uleb(&classes);
}

static bool read_reading(struct pprof_reader *reader, struct bytes message, void *context)
{
	struct readings *readings = context;
	struct record record;
	record_read(reader, message, &record);
	if (readings->list.count == MAX_READINGS)
		return import_exceeds(reader->import, MAX_READINGS, "counts");

	struct reading *reading = ARRAY_PUSH(
	        readings->list,
	        {
	                .line = (uint32_t)record_number(&record, READING_LINE),
	                .kind = (enum reading_kind)MIN(record_number(&record, READING_KIND),
	                                               READING_AT_LEAST),
	                .timed = record_field(&record, READING_TIMES)->number,
	                .doubtful = record_number(&record, READING_DOUBTFUL),
	                .places = (uint32_t)record_number(&record, READING_PLACES),
	                .hits = record_amount(reader, &record, READING_HITS),
	                .error = record_amount(reader, &record, READING_ERROR),
	                .from_ns = record_time_ns(reader, &record, READING_FROM_NS),
	                .to_ns = record_time_ns(reader, &record, READING_TO_NS),
	                .weight_per_hit = record_amount(reader, &record, READING_WEIGHT_PER_HIT),
	        });
	text_copy(reading->where, sizeof reading->where,
	          record_text(reader, &record, READING_WHERE));
	text_copy(reading->name, sizeof reading->name, record_text(reader, &record, READING_NAME));
	text_copy(reading->file, sizeof reading->file, record_text(reader, &record, READING_FILE));
	text_copy(reading->note, sizeof reading->note, record_text(reader, &record, READING_NOTE));
	read_times(reader, record_field(&record, READING_TIMES)->bytes, &reading->times);
	return true;
}

static bool read_timing(struct pprof_reader *reader)
{
	struct snapshot *snapshot = reader->import->snapshot;
	snapshot->counts.end_ns = record_time_ns(reader, &reader->profile, PROFILE_DURATION_NS);
	if (!reader->own) {
		strcpy(snapshot->run.backend, "pprof");
		return true;
	}
	read_run(reader);
	return pprof_each(reader, PROFILE_SLICE, read_slice, &snapshot->counts) &&
	       pprof_each(reader, PROFILE_READING, read_reading, &snapshot->readings);
}

bool pprof_read(struct import *import, struct bytes bytes)
{
	struct pprof_reader reader = {.import = import};
	bool read = pprof_survey(&reader, bytes) && check_outline(&reader) &&
	            pprof_each(&reader, PROFILE_STRING, read_string, NULL) &&
	            read_timing(&reader) && pprof_read_names(&reader) &&
	            pprof_read_samples(&reader);
	ARRAY_FREE(reader.strings);
	id_table_deinit(&reader.modules);
	id_table_deinit(&reader.locations);
	return read;
}
