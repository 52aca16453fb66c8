/* Saves a window as gzipped pprof. */
#include "ptop/base/text.h"
#include "ptop/format/format.h"
#include "ptop/format/pprof_writer.h"

void pprof_end_record(struct pprof_writer *writer, unsigned field)
{
	wire_nest(&writer->profile, field, &writer->record);
	if (writer->profile.bytes.count >= GZIP_PIECE_SIZE)
		gzip_add(&writer->gzip, &writer->profile);
}

void pprof_put_text(struct pprof_writer *writer, struct wire *wire, unsigned field,
                    const char *text)
{
	const char *kept = pool_string(&writer->pool, text ? text : "");
	*ARRAY_SLOT(writer->strings, pool_number(kept)) = kept;
	wire_number(wire, field, pool_number(kept));
}

static void write_value_type(struct pprof_writer *writer, unsigned field, const char *name,
                             const char *unit)
{
	pprof_put_text(writer, &writer->record, VALUE_TYPE_NAME, name);
	pprof_put_text(writer, &writer->record, VALUE_TYPE_UNIT, unit);
	pprof_end_record(writer, field);
}

static void write_types(struct pprof_writer *writer)
{
	const struct window *window = writer->window;
	const char *counted = window->snapshot->run.unit;
	const char *name = window->lens.wall ? "wall" : "cpu", *unit = "nanoseconds";
	if (*counted) {
		name = strcmp(counted, "samples") == 0 ? "weight" : counted;
		unit = strcmp(counted, "bytes") == 0 ? "bytes" : "count";
	}
	write_value_type(writer, PROFILE_SAMPLE_TYPE, "samples", "count");
	write_value_type(writer, PROFILE_SAMPLE_TYPE, name, unit);
	write_value_type(writer, PROFILE_PERIOD_TYPE, name, unit);
	pprof_put_text(writer, &writer->profile, PROFILE_DEFAULT_SAMPLE_TYPE, name);
	if (window->samples)
		wire_number(&writer->profile, PROFILE_PERIOD,
		            (uint64_t)(window->sum.weight / (double)window->samples));
}

static void write_run(struct pprof_writer *writer)
{
	const struct window *window = writer->window;
	const struct run_info *run = &window->snapshot->run;
	struct lens stretch = window_stretch(window);
	struct wire *record = &writer->record;
	pprof_put_text(writer, record, RUN_COMMAND, run->command);
	wire_number(record, RUN_PID, (uint64_t)run->pid);
	wire_number(record, RUN_PROCESS_COUNT, run->process_count);
	wire_number(record, RUN_THREAD_COUNT, run->thread_count);
	pprof_put_text(writer, record, RUN_BACKEND, run->backend);
	pprof_put_text(writer, record, RUN_PASSED_OVER, run->passed_over);
	wire_real(record, RUN_RATE_HZ, run->rate_hz);
	wire_number(record, RUN_LOST, run->lost);
	wire_number(record, RUN_CHARGED_NS, (uint64_t)run->charged_ns);
	wire_number(record, RUN_WALL, window->lens.wall);
	pprof_put_text(writer, record, RUN_UNIT, run->unit);
	wire_number(record, RUN_HALF_LIFE_NS, (uint64_t)stretch.half_life_ns);
	wire_number(record, RUN_IDLE_THREADS, window->idle_threads);
	wire_number(record, RUN_FROM_NS, (uint64_t)stretch.from_ns);
	wire_number(record, RUN_TO_NS, (uint64_t)stretch.to_ns);
	pprof_end_record(writer, PROFILE_RUN);

	AUTO_FREE char *command = text_clean(run->command);
	AUTO_FREE char *comment = string_format("ptop: %s", command);
	pprof_put_text(writer, &writer->profile, PROFILE_COMMENT, comment);
	wire_number(&writer->profile, PROFILE_DURATION_NS, (uint64_t)window->counts->end_ns);
}

static void put_times(struct pprof_writer *writer, const struct call_times *times)
{
	AUTO_WIRE struct wire classes = {0};
	for (unsigned index = 0; index < DURATION_CLASSES; index++)
		wire_varint(&classes, times->classes[index]);
	wire_number(&writer->inner, TIMES_UNFINISHED, times->unfinished);
	wire_number(&writer->inner, TIMES_P50_NS, (uint64_t)times->p50_ns);
	wire_number(&writer->inner, TIMES_P99_NS, (uint64_t)times->p99_ns);
	wire_number(&writer->inner, TIMES_MAX_NS, (uint64_t)times->max_ns);
	wire_number(&writer->inner, TIMES_RESOLUTION_NS, (uint64_t)times->resolution_ns);
	wire_nest(&writer->inner, TIMES_CLASSES, &classes);
	wire_nest(&writer->record, READING_TIMES, &writer->inner);
}

static void write_reading(struct pprof_writer *writer, const struct reading *reading)
{
	struct wire *record = &writer->record;
	pprof_put_text(writer, record, READING_WHERE, reading->where);
	pprof_put_text(writer, record, READING_NAME, reading->name);
	pprof_put_text(writer, record, READING_FILE, reading->file);
	wire_number(record, READING_LINE, reading->line);
	pprof_put_text(writer, record, READING_NOTE, reading->note);
	wire_number(record, READING_KIND, reading->kind);
	wire_number(record, READING_DOUBTFUL, reading->doubtful);
	wire_number(record, READING_PLACES, reading->places);
	wire_real(record, READING_HITS, reading->hits);
	wire_real(record, READING_ERROR, reading->error);
	wire_number(record, READING_FROM_NS, (uint64_t)reading->from_ns);
	wire_number(record, READING_TO_NS, (uint64_t)reading->to_ns);
	wire_real(record, READING_WEIGHT_PER_HIT, reading->weight_per_hit);
	if (reading->timed)
		put_times(writer, &reading->times);
	pprof_end_record(writer, PROFILE_READING);
}

static void writer_deinit(struct pprof_writer *writer)
{
	wire_deinit(&writer->profile);
	wire_deinit(&writer->record);
	wire_deinit(&writer->inner);
	pool_deinit(&writer->pool);
	ARRAY_FREE(writer->strings);
	interner_deinit(&writer->locations);
	interner_deinit(&writer->functions);
	interner_deinit(&writer->modules);
	free(writer->stack);
	ARRAY_FREE(writer->levels);
	ARRAY_EACH (labels, writer->labels)
		wire_deinit(labels);
	ARRAY_FREE(writer->labels);
}

bool pprof_write(FILE *stream, const struct report *report, struct failure *why)
{
	struct pprof_writer writer = {.window = report->window};
	if (!gzip_init(&writer.gzip, stream, why))
		return false;
	writer.stack_room = (size_t)report->window->counts->nodes.count * LONGEST_VARINT;
	writer.stack = allocate(writer.stack_room, 1);
	ARRAY_PUSH(writer.strings, pool_string(&writer.pool, "")); /* pprof wants it first */

	wire_number(&writer.profile, PROFILE_VERSION, PPROF_VERSION);
	write_types(&writer);
	write_run(&writer);
	ARRAY_EACH (reading, report->window->snapshot->readings.list)
		write_reading(&writer, reading);
	pprof_write_samples(&writer);
	pprof_write_names(&writer);
	gzip_finish(&writer.gzip, &writer.profile);
	writer_deinit(&writer);
	return true;
}
