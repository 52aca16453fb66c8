/* Saves a window as gzipped pprof. A sample is one stack, thread and state; its parts say when. */
#include "ptop/base/interner.h"
#include "ptop/base/pool.h"
#include "ptop/base/text.h"
#include "ptop/format/format.h"
#include "ptop/format/gmon_layout.h"
#include "ptop/format/gzip.h"
#include "ptop/format/pprof.h"
#include "ptop/profile/taming.h"

#include <math.h>

struct level {
	uint32_t node;
	uint32_t size; /* of the encoded stack from here to the root */
};

struct writer {
	const struct window *window;
	struct gzip gzip;
	struct wire profile, record, inner; /* three levels of nesting */
	struct pool pool;
	ARRAY(const char *) strings;
	struct interner locations, functions, modules; /* each id is its number here, plus 1 */
	uint8_t *stack; /* the last one, encoded at the end of its room */
	size_t stack_room;
	ARRAY(struct level) levels; /* its frames, root first */
	ARRAY(struct wire) labels;  /* by thread and state */
	double rounded_away;
};

/* An entry of the window, with its decay applied. */
struct part {
	uint64_t key; /* node, thread and state */
	uint32_t slice, samples;
	struct cost cost;
};

static void end_record(struct writer *writer, unsigned field)
{
	wire_nest(&writer->profile, field, &writer->record);
	if (writer->profile.bytes.count >= GZIP_PIECE_SIZE)
		gzip_add(&writer->gzip, &writer->profile);
}

static void put_text(struct writer *writer, struct wire *wire, unsigned field, const char *text)
{
	const char *kept = pool_string(&writer->pool, text ? text : "");
	*ARRAY_SLOT(writer->strings, pool_number(kept)) = kept;
	wire_number(wire, field, pool_number(kept));
}

static void put_file(struct writer *writer, unsigned field, uint32_t file)
{
	if (file != NONE)
		put_text(writer, &writer->record, field,
		         writer->window->catalog->files.items[file]);
}

static void write_value_type(struct writer *writer, unsigned field, const char *name,
                             const char *unit)
{
	put_text(writer, &writer->record, VALUE_TYPE_NAME, name);
	put_text(writer, &writer->record, VALUE_TYPE_UNIT, unit);
	end_record(writer, field);
}

static void write_types(struct writer *writer)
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
	put_text(writer, &writer->profile, PROFILE_DEFAULT_SAMPLE_TYPE, name);
	if (window->samples)
		wire_number(&writer->profile, PROFILE_PERIOD,
		            (uint64_t)(window->sum.weight / (double)window->samples));
}

static void write_run(struct writer *writer)
{
	const struct window *window = writer->window;
	const struct run_info *run = &window->snapshot->run;
	struct wire *record = &writer->record;
	put_text(writer, record, RUN_COMMAND, run->command);
	wire_number(record, RUN_PID, (uint64_t)run->pid);
	wire_number(record, RUN_PROCESS_COUNT, run->process_count);
	wire_number(record, RUN_THREAD_COUNT, run->thread_count);
	put_text(writer, record, RUN_BACKEND, run->backend);
	put_text(writer, record, RUN_PASSED_OVER, run->passed_over);
	wire_real(record, RUN_RATE_HZ, run->rate_hz);
	wire_number(record, RUN_LOST, run->lost);
	wire_number(record, RUN_CHARGED_NS, (uint64_t)run->charged_ns);
	wire_number(record, RUN_WALL, window->lens.wall);
	put_text(writer, record, RUN_UNIT, run->unit);
	wire_number(record, RUN_HALF_LIFE_NS, (uint64_t)window_stretch(window).half_life_ns);
	wire_number(record, RUN_IDLE_THREADS, window->idle_threads);
	wire_number(record, RUN_FROM_NS, (uint64_t)window_stretch(window).from_ns);
	wire_number(record, RUN_TO_NS, (uint64_t)window_stretch(window).to_ns);
	end_record(writer, PROFILE_RUN);

	AUTO_FREE char *command = text_clean(run->command);
	AUTO_FREE char *comment = string_format("ptop: %s", command);
	put_text(writer, &writer->profile, PROFILE_COMMENT, comment);
	wire_number(&writer->profile, PROFILE_DURATION_NS, (uint64_t)window->counts->end_ns);
}

static void put_times(struct writer *writer, const struct call_times *times)
{
	AUTO_WIRE struct wire classes = {0};
	for (unsigned class = 0; class < DURATION_CLASSES; class ++)
		wire_varint(&classes, times->classes[class]);
	wire_number(&writer->inner, TIMES_UNFINISHED, times->unfinished);
	wire_number(&writer->inner, TIMES_P50_NS, (uint64_t)times->p50_ns);
	wire_number(&writer->inner, TIMES_P99_NS, (uint64_t)times->p99_ns);
	wire_number(&writer->inner, TIMES_MAX_NS, (uint64_t)times->max_ns);
	wire_number(&writer->inner, TIMES_RESOLUTION_NS, (uint64_t)times->resolution_ns);
	wire_nest(&writer->inner, TIMES_CLASSES, &classes);
	wire_nest(&writer->record, READING_TIMES, &writer->inner);
}

static void write_reading(struct writer *writer, const struct reading *reading)
{
	struct wire *record = &writer->record;
	put_text(writer, record, READING_WHERE, reading->where);
	put_text(writer, record, READING_NAME, reading->name);
	put_text(writer, record, READING_FILE, reading->file);
	wire_number(record, READING_LINE, reading->line);
	put_text(writer, record, READING_NOTE, reading->note);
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
	end_record(writer, PROFILE_READING);
}

static void add_label(struct writer *writer, struct wire *labels, const char *key, const char *text,
                      pid_t number)
{
	if (!*text && !number)
		return;
	put_text(writer, &writer->inner, LABEL_KEY, key);
	put_text(writer, &writer->inner, LABEL_TEXT, text);
	wire_number(&writer->inner, LABEL_NUMBER, (uint64_t)number);
	wire_nest(labels, SAMPLE_LABEL, &writer->inner);
}

static const struct wire *find_labels(struct writer *writer, uint32_t thread_and_state)
{
	struct wire *labels = ARRAY_SLOT(writer->labels, thread_and_state);
	if (labels->bytes.count)
		return labels;
	const struct thread_label *thread =
	        &writer->window->counts->threads.items[thread_and_state >> 2];
	add_label(writer, labels, "pid", "", thread->pid);
	add_label(writer, labels, "tid", "", thread->tid);
	add_label(writer, labels, "process", thread->process_name, 0);
	add_label(writer, labels, "thread", thread->name, 0);
	if (writer->window->lens.wall)
		add_label(writer, labels, "state", pprof_state_words[thread_and_state & 3], 0);
	return labels;
}

/* Keeps the levels that lead to this leaf, and adds the rest. Returns how many were kept. */
static uint32_t move_to_leaf(struct writer *writer, uint32_t leaf)
{
	const struct stack_node *nodes = writer->window->counts->nodes.items;
	while (writer->levels.count && nodes[ARRAY_LAST(writer->levels).node].end <= leaf)
		writer->levels.count--;
	uint32_t kept = writer->levels.count, depth = kept;
	uint32_t fork = kept ? ARRAY_LAST(writer->levels).node : NONE;
	for (uint32_t node = leaf; node != fork; node = nodes[node].parent)
		depth++;
	ARRAY_RESIZE(writer->levels, depth);
	for (uint32_t node = leaf; node != fork; node = nodes[node].parent)
		writer->levels.items[--depth].node = node;
	return kept;
}

/* Leaves come in preorder. Only the frames that the last stack lacks are encoded. */
static void put_stack(struct writer *writer, uint32_t leaf)
{
	uint32_t level = move_to_leaf(writer, leaf);
	uint32_t size = level ? writer->levels.items[level - 1].size : 0;
	uint8_t *end = writer->stack + writer->stack_room;
	for (; level < writer->levels.count; level++) {
		struct level *added = &writer->levels.items[level];
		uint32_t location = writer->window->counts->nodes.items[added->node].location;
		uint8_t id[LONGEST_VARINT];
		uint32_t length = varint_encode(id, interner_add(&writer->locations, location) + 1);
		added->size = size += length;
		memcpy(end - size, id, length);
	}
	wire_bytes(&writer->record, SAMPLE_LOCATION, end - size, size);
}

static void write_sample(struct writer *writer, const struct part *parts, uint32_t count)
{
	const struct wire *labels = find_labels(writer, key_low(parts->key));
	wire_append(&writer->record, labels->bytes.items, labels->bytes.count);
	put_stack(writer, key_high(parts->key));

	/* Other tools read whole numbers, so what rounding takes goes to the next sample. */
	double weight = writer->rounded_away;
	uint64_t samples = 0;
	for (const struct part *part = parts; part < parts + count; part++) {
		weight += part->cost.weight;
		samples += part->samples;
		wire_number(&writer->inner, PART_SLICE, part->slice);
		wire_number(&writer->inner, PART_SAMPLES, part->samples);
		wire_real(&writer->inner, PART_WEIGHT, part->cost.weight);
		float square = (float)part->cost.square;
		if (square != (float)pprof_even_square(part->cost.weight, part->samples))
			wire_real(&writer->inner, PART_SQUARE, square);
		wire_nest(&writer->record, SAMPLE_PART, &writer->inner);
	}
	double whole = MAX(round(weight), 0);
	writer->rounded_away = weight - whole;
	wire_varint(&writer->inner, samples);
	wire_varint(&writer->inner, (uint64_t)whole);
	wire_nest(&writer->record, SAMPLE_VALUE, &writer->inner);
	end_record(writer, PROFILE_SAMPLE);
}

struct parts {
	ARRAY(struct part) list;
};

/* Writes the window's slices, and returns what is in them. */
static struct parts write_slices(struct writer *writer)
{
	const struct window *window = writer->window;
	struct parts parts = {0};
	uint32_t written = 0;
	ARRAY_EACH (slice, window->counts->slices) {
		double factor = window_slice_factor(window, slice);
		if (factor <= 0)
			continue;
		for (uint32_t i = 0; i < slice->entry_count; i++) {
			const struct entry *entry =
			        &window->counts->entries.items[slice->first_entry + i];
			uint32_t who = (uint32_t)entry->thread << 2 | entry->state;
			if (window_includes(window, entry))
				ARRAY_PUSH(parts.list,
				           {key_pair(taming_leaf(window, entry->node), who),
				            written, entry->samples, entry_cost(entry, factor)});
		}
		wire_number(&writer->record, SLICE_START_NS, (uint64_t)slice->start_ns);
		wire_number(&writer->record, SLICE_END_NS, (uint64_t)slice->end_ns);
		wire_real(&writer->record, SLICE_CPU_NS, slice->cpu_ns);
		end_record(writer, PROFILE_SLICE);
		written++;
	}
	return parts;
}

/* Counts by node first, which leaves qsort only short runs. */
static void sort_parts(struct parts *parts, uint32_t node_count)
{
	AUTO_FREE uint32_t *starts = allocate(node_count + 1, sizeof *starts);
	ARRAY_EACH (part, parts->list)
		starts[key_high(part->key)]++;
	for (uint32_t node = 1; node <= node_count; node++)
		starts[node] += starts[node - 1];
	struct part *sorted = allocate(parts->list.count, sizeof *sorted);
	ARRAY_EACH (part, parts->list)
		sorted[--starts[key_high(part->key)]] = *part;
	for (uint32_t node = 0; node < node_count; node++)
		array_sort(sorted + starts[node], starts[node + 1] - starts[node], sizeof *sorted,
		           compare_leading_key);
	free(parts->list.items);
	parts->list.items = sorted;
}

/* In the tree's order neighbours share most of their frames, which gzip and the reader use. */
static void write_samples(struct writer *writer)
{
	struct parts parts = write_slices(writer);
	sort_parts(&parts, writer->window->counts->nodes.count);
	const struct part *list = parts.list.items;
	for (uint32_t first = 0, end = 0; first < parts.list.count; first = end) {
		while (end < parts.list.count && list[end].key == list[first].key)
			end++;
		write_sample(writer, list + first, end - first);
	}
	ARRAY_FREE(parts.list);
}

static void write_location(struct writer *writer, uint32_t id, uint32_t number)
{
	const struct catalog *catalog = writer->window->catalog;
	const struct location *location = &catalog->locations.items[number];
	struct wire *record = &writer->record;
	wire_number(record, LOCATION_ID, id);
	wire_number(record, LOCATION_MAPPING, interner_add(&writer->modules, location->module) + 1);
	wire_number(record, LOCATION_ADDRESS, location->elf_addr);
	for (uint32_t level = location->frame_count; level-- > 0;) {
		/* pprof keeps the file with the function, so one that spans files has several. */
		const struct frame *frame = &location_frames(catalog, number)[level];
		uint64_t key = key_pair(frame->function, frame->file);
		wire_number(&writer->inner, LINE_FUNCTION,
		            interner_add(&writer->functions, key) + 1);
		wire_number(&writer->inner, LINE_NUMBER, frame->line);
		wire_nest(record, LOCATION_LINE, &writer->inner);
	}
	wire_number(record, LOCATION_SYMBOL_ADDR, location->symbol_addr);
	wire_number(record, LOCATION_SYMBOL_SIZE, location->symbol_size);
	end_record(writer, PROFILE_LOCATION);
}

static void write_function(struct writer *writer, uint32_t id, uint32_t number, uint32_t file)
{
	const struct function *function = &writer->window->catalog->functions.items[number];
	struct wire *record = &writer->record;
	wire_number(record, FUNCTION_ID, id);
	put_text(writer, record, FUNCTION_NAME, function->name);
	/* Given the same text twice, pprof takes it for a symbol and strips its templates. */
	if (strcmp(function->signature, function->name) != 0)
		put_text(writer, record, FUNCTION_SYSTEM_NAME, function->signature);
	put_file(writer, FUNCTION_FILE, file);
	wire_number(record, FUNCTION_START_LINE, function->line);
	wire_number(record, FUNCTION_IDENTITY, number);
	wire_number(record, FUNCTION_MAPPING, interner_add(&writer->modules, function->module) + 1);
	wire_number(record, FUNCTION_INLINED, function->inlined);
	put_file(writer, FUNCTION_DECLARED_FILE, function->file);
	put_text(writer, record, FUNCTION_NOTE, function->note);
	wire_number(record, FUNCTION_CALLS, function->calls);
	end_record(writer, PROFILE_FUNCTION);
}

static void write_mapping(struct writer *writer, uint32_t id, uint32_t number)
{
	const struct module *module = &writer->window->catalog->modules.items[number];
	struct wire *record = &writer->record;
	wire_number(record, MAPPING_ID, id);
	/* To pprof, a mapping of everything means that addresses are those of the file. */
	wire_number(record, MAPPING_LIMIT, UINT64_MAX);
	put_text(writer, record, MAPPING_PATH,
	         module->kind == MODULE_KIND_KERNEL ? "[kernel]" : module->path);
	put_text(writer, record, MAPPING_BUILD_ID, module->build_id);
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED_FRAMES; field++)
		wire_number(record, field, true);
	put_text(writer, record, MAPPING_KIND,
	         number < MODULE_FIRST_MAPPED ? pprof_fixed_module_words[number]
	                                      : pprof_module_kind_words[module->kind]);
	put_text(writer, record, MAPPING_NAME, module->name);
	put_text(writer, record, MAPPING_HINT, module->hint);
	wire_number(record, MAPPING_WORD_SIZE, module->word_size);
	wire_number(record, MAPPING_END_ADDR, module->end_elf_addr);
	wire_number(record, MAPPING_MODIFIED_NS, (uint64_t)module->modified_ns);
	end_record(writer, PROFILE_MAPPING);
}

/* Writes what the samples have referred to. */
static void write_catalog(struct writer *writer)
{
	const struct catalog *catalog = writer->window->catalog;
	uint32_t program = gmon_layout_of(writer->window).module;
	if (program != NONE) /* pprof takes the first mapping for the program */
		interner_add(&writer->modules, program);

	for (uint32_t i = 0; i < writer->locations.keys.count; i++)
		write_location(writer, i + 1, (uint32_t)writer->locations.keys.items[i]);
	for (uint32_t i = 0; i < catalog->functions.count; i++)
		if (catalog->functions.items[i].calls)
			interner_add(&writer->functions,
			             key_pair(i, catalog->functions.items[i].file));
	for (uint32_t i = 0; i < writer->functions.keys.count; i++) {
		uint64_t key = writer->functions.keys.items[i];
		write_function(writer, i + 1, key_high(key), key_low(key));
	}
	for (uint32_t i = 0; i < writer->modules.keys.count; i++)
		write_mapping(writer, i + 1, (uint32_t)writer->modules.keys.items[i]);
	ARRAY_EACH (text, writer->strings)
		wire_bytes(&writer->profile, PROFILE_STRING, *text, strlen(*text));
}

static void writer_deinit(struct writer *writer)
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
	struct writer writer = {.window = report->window};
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
	write_samples(&writer);
	write_catalog(&writer);
	gzip_finish(&writer.gzip, &writer.profile);
	writer_deinit(&writer);
	return true;
}
