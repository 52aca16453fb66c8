/* Chooses among a pprof file's sample types, and reads its samples. */
#include "ptop/base/text.h"
#include "ptop/format/pprof_reader.h"
#include "ptop/format/units.h"

#include <math.h>
#include <stdio.h>

#define MAX_SAMPLE_TYPES 1024

struct value_type {
	const char *name, *unit;
};

struct sampling {
	ARRAY(struct value_type) types;
	uint32_t chosen;
	uint32_t counter;        /* the type that counts samples, or NONE */
	double scale;            /* from the chosen value to a weight */
	double period;           /* the chosen value of one sample, or 0 */
	bool uses_parts;         /* ptop's own weights, which have a time and a square */
	enum thread_state state; /* of a sample that does not say */
	uint32_t unknown;        /* the location for a sample with no stack */
	struct numbers stack, values;
	ARRAY(struct bytes) parts;
	struct bytes last_stack; /* when it was one packed field */
	struct pool label_sets;
	ARRAY(struct entry) labelled; /* by label set: its thread and state */
};

static struct value_type read_value_type(struct pprof_reader *reader, struct bytes message)
{
	struct record record;
	record_read(reader, message, &record);
	return (struct value_type){record_text(reader, &record, VALUE_TYPE_NAME),
	                           record_text(reader, &record, VALUE_TYPE_UNIT)};
}

static bool read_sample_type(struct pprof_reader *reader, struct bytes message, void *context)
{
	struct sampling *sampling = context;
	ARRAY_PUSH(sampling->types, read_value_type(reader, message));
	return sampling->types.count <= MAX_SAMPLE_TYPES ||
	       import_exceeds(reader->import, MAX_SAMPLE_TYPES, "sample types");
}

static uint32_t find_type(const struct sampling *sampling, const char *name)
{
	for (uint32_t i = 0; i < sampling->types.count; i++)
		if (strcmp(sampling->types.items[i].name, name) == 0)
			return i;
	return NONE;
}

static bool refuse_type(struct import *import, const struct sampling *sampling)
{
	char choices[256] = "";
	ARRAY_EACH (type, sampling->types)
		text_append(choices, sizeof choices, "%s%s", *choices ? ", " : "", type->name);
	fail(import->why, 0, "%s has no sample type named %s", import->path, import->sample_type);
	return suggest(import->why, "use one of %s", choices);
}

static void describe_foreign_values(struct pprof_reader *reader, struct sampling *sampling)
{
	struct run_info *run = &reader->import->snapshot->run;
	struct value_type type = sampling->types.items[sampling->chosen];
	struct value_type period_type =
	        read_value_type(reader, record_field(&reader->profile, PROFILE_PERIOD_TYPE)->bytes);
	double period = (double)record_number(&reader->profile, PROFILE_PERIOD);
	if (period_type.name == type.name && period_type.unit == type.unit)
		sampling->period = period;
	if (!reader->own && period > 0 && unit_ns(period_type.unit) > 0)
		run->rate_hz = 1e9 / (period * unit_ns(period_type.unit));

	if (unit_ns(type.unit) > 0) {
		/* Time that is not called CPU time, such as Go's "delay", is time spent waiting. */
		sampling->scale = unit_ns(type.unit);
		run->wall = !strcasestr(type.name, "cpu");
		sampling->state = run->wall ? STATE_BLOCKED : STATE_RUNNING;
		return;
	}
	const char *unit = *type.unit && strcmp(type.unit, "count") != 0 ? type.unit : type.name;
	text_copy(run->unit, sizeof run->unit, *unit ? unit : "counts");
}

static bool choose_type(struct pprof_reader *reader, struct sampling *sampling)
{
	const char *asked = reader->import->sample_type;
	const char *usual = record_text(reader, &reader->profile, PROFILE_DEFAULT_SAMPLE_TYPE);
	uint32_t usual_type = *usual ? find_type(sampling, usual) : NONE;
	if (usual_type == NONE)
		usual_type = sampling->types.count - 1;
	sampling->chosen = asked ? find_type(sampling, asked) : usual_type;
	if (sampling->chosen == NONE)
		return refuse_type(reader->import, sampling);

	sampling->counter = find_type(sampling, "samples");
	if (sampling->counter != NONE && unit_ns(sampling->types.items[sampling->counter].unit) > 0)
		sampling->counter = NONE;
	sampling->uses_parts = reader->own && sampling->chosen == usual_type;
	if (sampling->uses_parts)
		return true;
	ARRAY_FREE(reader->import->snapshot->counts.slices);
	describe_foreign_values(reader, sampling);
	return true;
}

/* For the small messages in each sample, where a whole record would cost too much. */
static void read_fields(struct pprof_reader *reader, struct bytes message, struct field *fields,
                        size_t count)
{
	struct cursor cursor = cursor_at(message, 0);
	for (struct field field; wire_next(&cursor, &field, &reader->damaged);)
		if (field.number < count)
			fields[field.number] = field;
}

static void read_label(struct pprof_reader *reader, struct bytes message,
                       struct thread_label *thread, enum thread_state *state)
{
	struct field fields[LABEL_NUMBER + 1] = {0};
	read_fields(reader, message, fields, LENGTH(fields));

	const char *key = pprof_string(reader, fields[LABEL_KEY].value);
	const char *text = pprof_string(reader, fields[LABEL_TEXT].value);
	if (strcmp(key, "pid") == 0) {
		thread->pid = (pid_t)fields[LABEL_NUMBER].value;
	} else if (strcmp(key, "tid") == 0) {
		thread->tid = (pid_t)fields[LABEL_NUMBER].value;
	} else if (strcmp(key, "thread") == 0) {
		strncpy(thread->name, text, TASK_NAME_SIZE - 1);
	} else if (strcmp(key, "process") == 0) {
		strncpy(thread->process_name, text, TASK_NAME_SIZE - 1);
	} else if (strcmp(key, "state") == 0 && reader->import->snapshot->run.wall) {
		uint32_t found = word_number(pprof_state_words, LENGTH(pprof_state_words), text);
		*state = found == NONE ? *state : found;
	}
}

/* `labels` spans all of a sample's labels. Few such spans differ, so each is read once. */
static struct entry place_of(struct pprof_reader *reader, struct sampling *sampling,
                             struct bytes labels)
{
	uint32_t set = pool_number(pool_bytes(&sampling->label_sets,
	                                      labels.start ? labels.start : (const uint8_t *)"",
	                                      labels.size));
	if (set < sampling->labelled.count)
		return sampling->labelled.items[set];

	struct thread_label thread;
	memset(&thread, 0, sizeof thread); /* its padding is compared too */
	enum thread_state state = sampling->state;
	struct cursor cursor = cursor_at(labels, 0);
	for (struct field field; wire_next(&cursor, &field, &reader->damaged);)
		if (field.number == SAMPLE_LABEL)
			read_label(reader, field.bytes, &thread, &state);
	return *ARRAY_PUSH(sampling->labelled,
	                   {.thread = import_thread(reader->import, &thread) & THREAD_MASK,
	                    .state = state & 3});
}

/* Returns the number of outermost frames that the last stack has too, and cuts them off. */
static uint32_t cut_shared_frames(struct sampling *sampling, struct bytes *stack,
                                  uint32_t last_depth)
{
	struct bytes last = sampling->last_stack;
	sampling->last_stack = *stack;
	size_t shared = wire_shared_tail(*stack, last);
	stack->size -= shared;
	return shared ? last_depth -
	                        wire_count_varints((struct bytes){last.start, last.size - shared})
	              : 0;
}

struct sample_fields {
	struct bytes labels;
	struct field stack; /* the last, which is nearly always the only one */
};

static struct sample_fields gather(struct pprof_reader *reader, struct sampling *sampling,
                                   struct bytes message)
{
	struct sample_fields found = {0};
	sampling->stack.list.count = sampling->values.list.count = sampling->parts.count = 0;
	struct cursor cursor = cursor_at(message, 0);
	const uint8_t *start = cursor.at;
	for (struct field field; wire_next(&cursor, &field, &reader->damaged); start = cursor.at) {
		if (field.number == SAMPLE_LOCATION) {
			if (found.stack.number)
				reader->damaged = !field_numbers(&found.stack, &sampling->stack,
				                                 IMPORT_MAX_DEPTH + 1);
			found.stack = field;
		} else if (field.number == SAMPLE_VALUE) {
			reader->damaged =
			        !field_numbers(&field, &sampling->values, MAX_SAMPLE_TYPES + 1);
		} else if (field.number == SAMPLE_LABEL) {
			found.labels.start = found.labels.start ? found.labels.start : start;
			found.labels.size = (size_t)(cursor.at - found.labels.start);
		} else if (field.number == SAMPLE_PART &&
		           sampling->parts.count <= IMPORT_MAX_RECORDS) {
			ARRAY_PUSH(sampling->parts, field.bytes);
		}
	}
	reader->damaged |= sampling->values.list.count != sampling->types.count;
	return found;
}

static bool read_stack(struct pprof_reader *reader, struct sampling *sampling, struct field last,
                       uint32_t *node)
{
	uint32_t shared = 0;
	if (last.bytes.start && !sampling->stack.list.count)
		shared = cut_shared_frames(sampling, &last.bytes, reader->import->path_nodes.count);
	else
		sampling->last_stack = (struct bytes){0};
	if (last.number)
		reader->damaged |= !field_numbers(&last, &sampling->stack, IMPORT_MAX_DEPTH + 1);
	ARRAY_EACH (id, sampling->stack.list)
		*id = id_table_find(reader, &reader->locations, *id);
	if (!shared && !sampling->stack.list.count)
		ARRAY_PUSH(sampling->stack.list, sampling->unknown);
	if (reader->damaged)
		return import_damaged(reader->import, "a sample is not valid");
	return import_stack(reader->import, sampling->stack.list.items, sampling->stack.list.count,
	                    shared, node);
}

static bool add_part(struct pprof_reader *reader, struct entry place, struct bytes message)
{
	struct field fields[PART_SQUARE + 1] = {0};
	read_fields(reader, message, fields, LENGTH(fields));
	if (fields[PART_SLICE].value >= reader->import->snapshot->counts.slices.count)
		return import_damaged(reader->import, "a sample is in no slice of time");
	struct cost cost = {field_real(&fields[PART_WEIGHT]), field_real(&fields[PART_SQUARE])};
	if (!fields[PART_SQUARE].number)
		cost.square = pprof_even_square(cost.weight, fields[PART_SAMPLES].value);
	return import_entry(reader->import, place, (uint32_t)fields[PART_SLICE].value, cost,
	                    fields[PART_SAMPLES].value);
}

/* With no count of samples the square stays 0, which means that the error is unknown. */
static bool add_value(struct import *import, const struct sampling *sampling, struct entry place)
{
	const uint64_t *values = sampling->values.list.items;
	int64_t value = (int64_t)values[sampling->chosen];
	if (value < 0) {
		fail(import->why, 0, "cannot open %s: it has negative values, as a difference has",
		     import->path);
		return suggest(import->why, "open the newer profile, with --baseline OLDER");
	}
	uint64_t samples = 0;
	if (sampling->counter != NONE)
		samples = values[sampling->counter];
	else if (sampling->period > 0)
		samples = (uint64_t)ceil((double)value / sampling->period);
	double weight = (double)value * sampling->scale;
	struct cost cost = {weight, pprof_even_square(weight, samples)};
	return !value || import_entry(import, place, 0, cost, samples);
}

static bool read_sample(struct pprof_reader *reader, struct bytes message, void *context)
{
	struct sampling *sampling = context;
	struct sample_fields fields = gather(reader, sampling, message);
	struct entry place = place_of(reader, sampling, fields.labels);
	if (!read_stack(reader, sampling, fields.stack, &place.node))
		return false;
	if (!sampling->uses_parts)
		return add_value(reader->import, sampling, place);
	ARRAY_EACH (part, sampling->parts)
		if (!add_part(reader, place, *part))
			return false;
	return true;
}

bool pprof_read_samples(struct pprof_reader *reader)
{
	struct sampling sampling = {.scale = 1,
	                            .unknown = import_marker(reader->import, MARKER_UNKNOWN)};
	bool read = pprof_each(reader, PROFILE_SAMPLE_TYPE, read_sample_type, &sampling) &&
	            choose_type(reader, &sampling) &&
	            pprof_each(reader, PROFILE_SAMPLE, read_sample, &sampling);
	ARRAY_FREE(sampling.types);
	ARRAY_FREE(sampling.stack.list);
	ARRAY_FREE(sampling.values.list);
	ARRAY_FREE(sampling.parts);
	pool_deinit(&sampling.label_sets);
	ARRAY_FREE(sampling.labelled);
	return read;
}
