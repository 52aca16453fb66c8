#include "ptop/format/import.h"

#include "ptop/base/figure.h"
#include "ptop/base/text.h"
#include "ptop/symbol/demangle.h"

#include <stdio.h>
#include <string.h>

void import_init(struct import *import, struct resolver *resolver)
{
	import->snapshot = snapshot_create();
	import->resolver = resolver;
	import->catalog = &resolver->book.catalog;
	for (uint32_t module = 0; module < MODULE_FIRST_MAPPED; module++)
		resolver_pin(resolver, (struct address){.module = module});
}

bool import_damaged(struct import *import, const char *how)
{
	fail(import->why, 0, "cannot open %s: it is cut short or damaged (%s)", import->path, how);
	return suggest(import->why, "copy or record it again");
}

bool import_exceeds(struct import *import, double limit, const char *what)
{
	fail(import->why, 0, "cannot open %s: it has more than %s %s", import->path,
	     figure_count(limit).text, what);
	return suggest(import->why, "that is ptop's limit; record a smaller profile");
}

const char *import_raw_text(struct import *import, const char *text, size_t length)
{
	char copy[IMPORT_MAX_NAME_LENGTH + 1];
	*(char *)mempcpy(copy, text, MIN(length, IMPORT_MAX_NAME_LENGTH)) = '\0';
	return pool_string(&import->resolver->book.strings, copy);
}

uint32_t import_module(struct import *import, const char *path, enum module_kind kind)
{
	ARRAY_PUSH(import->catalog->modules,
	           {.name = namebook_text(&import->resolver->book, text_basename(path)),
	            .path = path,
	            .build_id = "",
	            .kind = kind,
	            .word_size = 8});
	return import->catalog->modules.count - 1;
}

uint32_t import_function(struct import *import, struct function function, uint64_t identity)
{
	uint64_t key[] = {(uintptr_t)function.signature, function.module, function.inlined,
	                  identity};
	uint32_t number = pool_number(pool_bytes(&import->identities, key, sizeof key));
	if (number == import->catalog->functions.count)
		ARRAY_PUSH(import->catalog->functions, function);
	return number;
}

uint32_t import_named_function(struct import *import, const char *name, uint32_t module,
                               bool inlined)
{
	struct namebook *book = &import->resolver->book;
	struct function function = {.module = module, .file = NONE, .inlined = inlined};
	/* Other names stay whole: in Go or Python, ".cold" and "@" are no compiler's marks. */
	if (text_starts_with(name, "_Z") || text_starts_with(name, "_R")) {
		AUTO_DEMANGLED struct demangled demangled = demangle(name, 0);
		function.name = namebook_text(book, demangled.name);
		function.signature = namebook_text(book, demangled.signature);
	} else {
		function.name = function.signature = namebook_text(book, name);
	}
	return import_function(import, function, 0);
}

uint32_t import_location(struct import *import, struct location location,
                         const struct frame *frames, uint32_t frame_count)
{
	location.first_frame = import->catalog->frames.count;
	location.frame_count = (uint16_t)frame_count;
	location.detailed = true;
	for (uint32_t i = 0; i < frame_count; i++)
		ARRAY_PUSH(import->catalog->frames, frames[i]);
	ARRAY_PUSH(import->catalog->locations, location);
	return import->catalog->locations.count - 1;
}

enum marker import_marker_named(const char *name)
{
	enum marker marker = 0;
	while (marker < MARKER_COUNT && strcmp(marker_name(marker), name) != 0)
		marker++;
	return marker;
}

uint32_t import_marker(struct import *import, enum marker marker)
{
	struct frame frame = {.function = import_named_function(import, marker_name(marker),
	                                                        MODULE_MARKERS, false),
	                      .file = NONE};
	return import_location(
	        import, (struct location){.elf_addr = marker, .module = MODULE_MARKERS}, &frame, 1);
}

uint32_t import_thread(struct import *import, const struct thread_label *label)
{
	uint32_t thread = pool_number(pool_bytes(&import->thread_labels, label, sizeof *label));
	*ARRAY_SLOT(import->snapshot->counts.threads, thread) = *label;
	return thread;
}

static uint32_t find_node(struct import *import, uint64_t key)
{
	struct interner *nodes = &import->stacks.nodes;
	uint32_t known = nodes->keys.count, node = known;
	if (import->in_preorder)
		ARRAY_PUSH(nodes->keys, key); /* hashing would double the time to open a file */
	else
		node = interner_add(nodes, key);
	if (node == known)
		import->tree_frames += import->catalog->locations.items[key_low(key)].frame_count;
	return node;
}

bool import_stack(struct import *import, const uint64_t *locations, uint32_t count, uint32_t shared,
                  uint32_t *node)
{
	const struct interner *nodes = &import->stacks.nodes;
	uint32_t last_depth = import->path_nodes.count, depth = shared + count;
	if (depth > IMPORT_MAX_DEPTH)
		return import_exceeds(import, IMPORT_MAX_DEPTH, "frames in one stack");

	ARRAY_RESIZE(import->path_nodes, depth);
	uint32_t *path = import->path_nodes.items;
	for (uint32_t level = shared; level < depth; level++) {
		uint64_t key = key_pair(level ? path[level - 1] : NONE,
		                        (uint32_t)locations[depth - 1 - level]);
		if (level >= last_depth || nodes->keys.items[path[level]] != key)
			path[level] = find_node(import, key);
	}
	*node = path[depth - 1];
	if (nodes->keys.count > IMPORT_MAX_RECORDS)
		return import_exceeds(import, IMPORT_MAX_RECORDS, "nodes in its call tree");
	return import->tree_frames <= IMPORT_MAX_TREE_FRAMES ||
	       import_exceeds(import, IMPORT_MAX_TREE_FRAMES, "frames in its call tree");
}

bool import_entry(struct import *import, struct entry place, uint32_t slice, struct cost cost,
                  uint64_t samples)
{
	import->weight += cost.weight;
	if (!(cost.weight >= 0 && import->weight <= IMPORT_MAX_WEIGHT && cost.square >= 0 &&
	      cost.square <= IMPORT_MAX_WEIGHT * IMPORT_MAX_WEIGHT))
		return import_damaged(import, "a weight is out of range");
	if (import->entries.count == IMPORT_MAX_RECORDS)
		return import_exceeds(import, IMPORT_MAX_RECORDS, "sample records");
	place.weight = cost.weight;
	place.square = (float)cost.square;
	place.samples = (uint32_t)MIN(samples, UINT32_MAX);
	ARRAY_PUSH(import->entries, {place, slice});
	return true;
}

static void add_only_slice(struct import *import)
{
	struct snapshot *snapshot = import->snapshot;
	bool is_cpu_time = !snapshot->run.unit[0] && !snapshot->run.wall;
	ARRAY_PUSH(snapshot->counts.slices, {.end_ns = MAX(snapshot->counts.end_ns, 1),
	                                     .cpu_ns = is_cpu_time ? import->weight : 0});
}

static void sort_into_slices(struct import *import, const uint32_t *renumbered)
{
	struct counts *counts = &import->snapshot->counts;
	ARRAY_EACH (dated, import->entries)
		counts->slices.items[dated->slice].entry_count++;
	uint32_t first = 0;
	ARRAY_EACH (slice, counts->slices) {
		slice->first_entry = first;
		first += slice->entry_count;
		slice->entry_count = 0;
	}
	ARRAY_RESIZE(counts->entries, import->entries.count);
	ARRAY_EACH (dated, import->entries) {
		struct slice *slice = &counts->slices.items[dated->slice];
		dated->entry.node = renumbered[dated->entry.node];
		counts->entries.items[slice->first_entry + slice->entry_count++] = dated->entry;
	}
}

struct snapshot *import_finish(struct import *import)
{
	struct snapshot *snapshot = import->snapshot;
	AUTO_FREE uint32_t *renumbered = stacks_preorder(&import->stacks, &snapshot->counts);
	if (!snapshot->counts.slices.count)
		add_only_slice(import);
	sort_into_slices(import, renumbered);

	catalog_copy(&snapshot->catalog, import->catalog);
	if (!snapshot->run.command[0])
		snprintf(snapshot->run.command, sizeof snapshot->run.command, "%s", import->path);
	snapshot->detailed = snapshot->run.started = snapshot->run.ended = true;
	return snapshot_hold(snapshot);
}

void import_deinit(struct import *import)
{
	snapshot_release(import->snapshot);
	pool_deinit(&import->identities);
	pool_deinit(&import->thread_labels);
	stacks_deinit(&import->stacks);
	ARRAY_FREE(import->path_nodes);
	ARRAY_FREE(import->entries);
}
