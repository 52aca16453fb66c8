/* Turns pprof's mappings, functions and locations into a catalog. */
#include "ptop/base/text.h"
#include "ptop/format/pprof_reader.h"

#include <inttypes.h>

/* To ptop, a function that is inlined or in another module is another function. A foreign record
 * says neither, so its function is made only when a location uses it. */
struct function_record {
	const char *symbol;
	uint32_t file, line;
	uint32_t function; /* the last that was made from it, or NONE */
};

struct names {
	struct id_table function_ids;
	ARRAY(struct function_record) functions;
	uint32_t unnamed_module;
};

static const char *unless_empty(const char *text)
{
	return *text ? text : NULL;
}

static uint32_t record_file(struct pprof_reader *reader, const struct record *record,
                            unsigned number)
{
	return namebook_file(&reader->import->resolver->book,
	                     unless_empty(record_raw_text(reader, record, number)));
}

static uint32_t add_own_module(struct pprof_reader *reader, const struct record *record)
{
	const char *word = record_raw_text(reader, record, MAPPING_KIND);
	uint32_t number =
	        word_number(pprof_fixed_module_words, LENGTH(pprof_fixed_module_words), word);
	if (number != NONE)
		return number;

	uint32_t kind = word_number(pprof_module_kind_words, LENGTH(pprof_module_kind_words), word);
	number = import_module(reader->import, record_raw_text(reader, record, MAPPING_PATH),
	                       kind == NONE ? MODULE_KIND_LIBRARY : kind);
	struct module *module = &reader->import->catalog->modules.items[number];
	module->name = record_text(reader, record, MAPPING_NAME);
	module->hint = unless_empty(record_text(reader, record, MAPPING_HINT));
	module->word_size = record_number(record, MAPPING_WORD_SIZE) == 4 ? 4 : 8;
	module->end_elf_addr = record_number(record, MAPPING_END_ADDR);
	module->modified_ns = (int64_t)record_number(record, MAPPING_MODIFIED_NS);
	return number;
}

static uint32_t add_foreign_module(struct pprof_reader *reader, const struct record *record)
{
	const char *path = record_raw_text(reader, record, MAPPING_PATH);
	if (text_starts_with(path, "[kernel"))
		return MODULE_KERNEL;
	bool is_first = !reader->modules.numbers.count;
	return import_module(reader->import, path,
	                     is_first ? MODULE_KIND_PROGRAM : MODULE_KIND_LIBRARY);
}

static bool read_mapping(struct pprof_reader *reader, struct bytes message, void *context)
{
	(void)context;
	struct record record;
	record_read(reader, message, &record);
	uint32_t number =
	        reader->own ? add_own_module(reader, &record) : add_foreign_module(reader, &record);
	reader->import->catalog->modules.items[number].build_id =
	        record_text(reader, &record, MAPPING_BUILD_ID);
	id_table_add(reader, &reader->modules, record_number(&record, MAPPING_ID), number);
	return true;
}

static uint32_t add_own_function(struct pprof_reader *reader, const struct record *record)
{
	const char *name = record_text(reader, record, FUNCTION_NAME);
	const char *signature = record_text(reader, record, FUNCTION_SYSTEM_NAME);
	struct function function = {
	        .name = name,
	        .signature = *signature ? signature : name,
	        .note = unless_empty(record_text(reader, record, FUNCTION_NOTE)),
	        .module = id_table_find(reader, &reader->modules,
	                                record_number(record, FUNCTION_MAPPING)),
	        .file = record_file(reader, record, FUNCTION_DECLARED_FILE),
	        .line = (uint32_t)record_number(record, FUNCTION_START_LINE),
	        .inlined = record_number(record, FUNCTION_INLINED),
	        .calls = record_number(record, FUNCTION_CALLS),
	};
	return import_function(reader->import, function, record_number(record, FUNCTION_IDENTITY));
}

static bool read_function(struct pprof_reader *reader, struct bytes message, void *context)
{
	struct names *names = context;
	struct record record;
	record_read(reader, message, &record);
	const char *name = record_raw_text(reader, &record, FUNCTION_NAME);
	id_table_add(reader, &names->function_ids, record_number(&record, FUNCTION_ID),
	             names->functions.count);
	ARRAY_PUSH(names->functions,
	           {.symbol = *name ? name : record_raw_text(reader, &record, FUNCTION_SYSTEM_NAME),
	            .file = record_file(reader, &record, FUNCTION_FILE),
	            .line = (uint32_t)record_number(&record, FUNCTION_START_LINE),
	            .function = reader->own ? add_own_function(reader, &record) : NONE});
	return true;
}

static struct frame address_frame(struct pprof_reader *reader, const struct location *location)
{
	struct module *module = &reader->import->catalog->modules.items[location->module];
	AUTO_FREE char *name = string_format("%s%s0x%" PRIx64, module->name,
	                                     *module->name ? "@" : "", location->elf_addr);
	module->hint = "The file has addresses here, but no names. Add them with: go tool pprof "
	               "-proto PROGRAM FILE";
	return (struct frame){import_named_function(reader->import, name, location->module, false),
	                      NONE, 0};
}

static void make_foreign_function(struct import *import, struct function_record *record,
                                  uint32_t module, bool inlined)
{
	if (record->function != NONE) {
		const struct function *last = &import->catalog->functions.items[record->function];
		if (last->module == module && last->inlined == inlined)
			return;
	}
	record->function = import_named_function(import, record->symbol, module, inlined);
	struct function *function = &import->catalog->functions.items[record->function];
	if (function->file == NONE) {
		function->file = record->file;
		function->line = record->line;
	}
}

static struct frame read_frame(struct pprof_reader *reader, struct names *names,
                               struct bytes message, const struct location *location, bool inlined)
{
	struct record record;
	record_read(reader, message, &record);
	uint64_t id = record_number(&record, LINE_FUNCTION);
	uint32_t index = id ? id_table_find(reader, &names->function_ids, id) : NONE;
	if (index >= names->functions.count || !*names->functions.items[index].symbol)
		return address_frame(reader, location);

	struct function_record *found = &names->functions.items[index];
	uint32_t line = (uint32_t)record_number(&record, LINE_NUMBER);
	if (!reader->own)
		make_foreign_function(reader->import, found, location->module, inlined);
	return (struct frame){found->function, line ? found->file : NONE, line};
}

static struct location describe_location(struct pprof_reader *reader, struct names *names,
                                         const struct record *record)
{
	uint64_t mapping = record_number(record, LOCATION_MAPPING);
	if (!mapping && !names->unnamed_module)
		names->unnamed_module = import_module(reader->import, "", MODULE_KIND_NONE);
	return (struct location){
	        .elf_addr = record_number(record, LOCATION_ADDRESS),
	        .symbol_addr = record_number(record, LOCATION_SYMBOL_ADDR),
	        .symbol_size = (uint32_t)record_number(record, LOCATION_SYMBOL_SIZE),
	        .module = mapping ? id_table_find(reader, &reader->modules, mapping)
	                          : names->unnamed_module,
	};
}

/* A marker is known by its name, so that its number is free to change. */
static void renumber_marker(const struct catalog *catalog, struct location *location,
                            const struct frame *frame)
{
	enum marker marker = import_marker_named(catalog->functions.items[frame->function].name);
	location->elf_addr = marker == MARKER_COUNT ? MARKER_UNKNOWN : marker;
}

static bool read_location(struct pprof_reader *reader, struct bytes message, void *context)
{
	struct import *import = reader->import;
	struct bytes lines[IMPORT_MAX_INLINE_DEPTH];
	uint32_t count = 0;
	struct cursor cursor = cursor_at(message, 0);
	for (struct field field; wire_next(&cursor, &field, &reader->damaged);) {
		if (field.number != LOCATION_LINE)
			continue;
		if (count == LENGTH(lines))
			return import_exceeds(import, IMPORT_MAX_INLINE_DEPTH,
			                      "calls inlined at one address");
		lines[count++] = field.bytes;
	}
	if (!count)
		lines[count++] = (struct bytes){0};
	if (import->catalog->frames.count + count > IMPORT_MAX_TREE_FRAMES)
		return import_exceeds(import, IMPORT_MAX_TREE_FRAMES, "frames");

	struct record record;
	record_read(reader, message, &record);
	struct location location = describe_location(reader, context, &record);
	struct frame frames[IMPORT_MAX_INLINE_DEPTH];
	for (uint32_t level = 0; level < count; level++)
		frames[level] =
		        read_frame(reader, context, lines[count - 1 - level], &location, level > 0);
	if (location.module == MODULE_MARKERS)
		renumber_marker(import->catalog, &location, frames);
	id_table_add(reader, &reader->locations, record_number(&record, LOCATION_ID),
	             import_location(import, location, frames, count));
	return true;
}

bool pprof_read_names(struct pprof_reader *reader)
{
	struct names names = {0};
	bool read = pprof_each(reader, PROFILE_MAPPING, read_mapping, NULL) &&
	            pprof_each(reader, PROFILE_FUNCTION, read_function, &names) &&
	            pprof_each(reader, PROFILE_LOCATION, read_location, &names);
	id_table_deinit(&names.function_ids);
	ARRAY_FREE(names.functions);
	return read;
}
