/* A sample is one stack, thread and state; its parts say when. */
#include "ptop/format/pprof_writer.h"
#include "ptop/profile/taming.h"

#include <math.h>

/* An entry of the window, with its decay applied. */
struct part {
	uint64_t key; /* node, thread and state */
	uint32_t slice, samples;
	struct cost cost;
};

static void add_label(struct pprof_writer *writer, struct wire *labels, const char *key,
                      const char *text, pid_t number)
{
	if (!*text && !number)
		return;
	pprof_put_text(writer, &writer->inner, LABEL_KEY, key);
	pprof_put_text(writer, &writer->inner, LABEL_TEXT, text);
	wire_number(&writer->inner, LABEL_NUMBER, (uint64_t)number);
	wire_nest(labels, SAMPLE_LABEL, &writer->inner);
}

static const struct wire *find_labels(struct pprof_writer *writer, uint32_t thread_and_state)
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
static uint32_t move_to_leaf(struct pprof_writer *writer, uint32_t leaf)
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
static void put_stack(struct pprof_writer *writer, uint32_t leaf)
{
	uint32_t level = move_to_leaf(writer, leaf);
	uint32_t size = level ? writer->levels.items[level - 1].size : 0;
	uint8_t *end = writer->stack + writer->stack_room;
	for (; level < writer->levels.count; level++) {
		struct stack_level *added = &writer->levels.items[level];
		uint32_t location = writer->window->counts->nodes.items[added->node].location;
		uint8_t id[LONGEST_VARINT];
		uint32_t length = varint_encode(id, interner_add(&writer->locations, location) + 1);
		added->size = size += length;
		memcpy(end - size, id, length);
	}
	wire_bytes(&writer->record, SAMPLE_LOCATION, end - size, size);
}

static void write_sample(struct pprof_writer *writer, const struct part *parts, uint32_t count)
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
	pprof_end_record(writer, PROFILE_SAMPLE);
}

struct parts {
	ARRAY(struct part) list;
};

/* Writes the window's slices, and returns what is in them. */
static struct parts write_slices(struct pprof_writer *writer)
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
		pprof_end_record(writer, PROFILE_SLICE);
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
void pprof_write_samples(struct pprof_writer *writer)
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
