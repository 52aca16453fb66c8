/* The locations, functions, mappings and strings of a saved profile. */
#include "ptop/format/gmon_layout.h"
#include "ptop/format/pprof_writer.h"

static void put_file(struct pprof_writer *writer, unsigned field, uint32_t file)
{
	if (file != NONE)
		pprof_put_text(writer, &writer->record, field,
		               writer->window->catalog->files.items[file]);
}

static void write_location(struct pprof_writer *writer, uint32_t id, uint32_t number)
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
	pprof_end_record(writer, PROFILE_LOCATION);
}

static void write_function(struct pprof_writer *writer, uint32_t id, uint32_t number, uint32_t file)
{
	const struct function *function = &writer->window->catalog->functions.items[number];
	struct wire *record = &writer->record;
	wire_number(record, FUNCTION_ID, id);
	pprof_put_text(writer, record, FUNCTION_NAME, function->name);
	/* Given the same text twice, pprof takes it for a symbol and strips its templates. */
	if (strcmp(function->signature, function->name) != 0)
		pprof_put_text(writer, record, FUNCTION_SYSTEM_NAME, function->signature);
	put_file(writer, FUNCTION_FILE, file);
	wire_number(record, FUNCTION_START_LINE, function->line);
	wire_number(record, FUNCTION_IDENTITY, number);
	wire_number(record, FUNCTION_MAPPING, interner_add(&writer->modules, function->module) + 1);
	wire_number(record, FUNCTION_INLINED, function->inlined);
	put_file(writer, FUNCTION_DECLARED_FILE, function->file);
	pprof_put_text(writer, record, FUNCTION_NOTE, function->note);
	wire_number(record, FUNCTION_CALLS, function->calls);
	pprof_end_record(writer, PROFILE_FUNCTION);
}

static void write_mapping(struct pprof_writer *writer, uint32_t id, uint32_t number)
{
	const struct module *module = &writer->window->catalog->modules.items[number];
	struct wire *record = &writer->record;
	wire_number(record, MAPPING_ID, id);
	/* To pprof, a mapping of everything means that addresses are those of the file. */
	wire_number(record, MAPPING_LIMIT, UINT64_MAX);
	pprof_put_text(writer, record, MAPPING_PATH,
	               module->kind == MODULE_KIND_KERNEL ? "[kernel]" : module->path);
	pprof_put_text(writer, record, MAPPING_BUILD_ID, module->build_id);
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED_FRAMES; field++)
		wire_number(record, field, true);
	pprof_put_text(writer, record, MAPPING_KIND,
	               number < MODULE_FIRST_MAPPED ? pprof_fixed_module_words[number]
	                                            : pprof_module_kind_words[module->kind]);
	pprof_put_text(writer, record, MAPPING_NAME, module->name);
	pprof_put_text(writer, record, MAPPING_HINT, module->hint);
	wire_number(record, MAPPING_WORD_SIZE, module->word_size);
	wire_number(record, MAPPING_END_ADDR, module->end_elf_addr);
	wire_number(record, MAPPING_MODIFIED_NS, (uint64_t)module->modified_ns);
	pprof_end_record(writer, PROFILE_MAPPING);
}

/* Writes what the samples have referred to. */
void pprof_write_names(struct pprof_writer *writer)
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
