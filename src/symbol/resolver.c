#include "ptop/symbol/resolver.h"

#include "ptop/base/figure.h"
#include "ptop/base/interner.h"
#include "ptop/base/text.h"
#include "ptop/symbol/demangle.h"
#include "ptop/symbol/jit_map.h"
#include "ptop/symbol/module_reader.h"
#include "ptop/symbol/wait_names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MAX_ALIASES_SHOWN 4

struct module_state {
	const struct image *image; /* NULL for the kernel and the markers */
	struct module_reader reader;
	struct jit_map jit;
	bool is_file, is_held;
	struct interner symbol_addresses;
	ARRAY(uint32_t) symbol_functions;
};

void resolver_init(struct resolver *resolver, struct image_set *images)
{
	*resolver = (struct resolver){.images = images};
}

static void forget_functions(struct module_state *state)
{
	interner_deinit(&state->symbol_addresses);
	ARRAY_FREE(state->symbol_functions);
	ARRAY_EACH (range, state->jit.ranges)
		range->name->function = NONE;
}

void resolver_close_module(struct resolver *resolver, uint32_t module)
{
	struct module_state *state = *ARRAY_SLOT(resolver->modules, module);
	if (!state)
		return;
	forget_functions(state);
	if (state->is_file)
		module_reader_deinit(&state->reader);
	if (state->is_held)
		image_set_release(resolver->images, state->image);
	symbol_table_deinit(&state->reader.table);
	jit_map_deinit(&state->jit);
	free(state);
	resolver->modules.items[module] = NULL;
}

void resolver_keep(struct resolver *resolver, const bool *marked_locations)
{
	ARRAY_EACH (state, resolver->modules)
		if (*state)
			forget_functions(*state);
	namebook_keep(&resolver->book, marked_locations);
}

void resolver_deinit(struct resolver *resolver)
{
	for (uint32_t module = 0; module < resolver->modules.count; module++)
		resolver_close_module(resolver, module);
	ARRAY_FREE(resolver->modules);
	namebook_deinit(&resolver->book);
}

static struct module describe_module(struct namebook *book, uint32_t number,
                                     const struct image *image)
{
	if (!image) {
		bool kernel = number == MODULE_KERNEL;
		return (struct module){.name = kernel ? "kernel" : "",
		                       .path = "",
		                       .build_id = "",
		                       .kind = kernel ? MODULE_KIND_KERNEL : MODULE_KIND_NONE};
	}
	enum module_kind kind = image->is_program ? MODULE_KIND_PROGRAM : MODULE_KIND_LIBRARY;
	return (struct module){
	        .name = image->is_jit ? "JIT" : namebook_text(book, text_basename(image->path)),
	        .path = image->path,
	        .build_id = image->build_id.hex,
	        .kind = image->is_jit ? MODULE_KIND_JIT : kind,
	        .word_size = image->machine == EM_386 ? 4 : 8,
	        .end_elf_addr = image->end_elf_addr,
	        .modified_ns = image->modified_ns,
	        .origin = image->origin,
	};
}

static void update_hint(struct resolver *resolver, uint32_t number,
                        const struct module_state *state)
{
	if (number == MODULE_KERNEL)
		resolver->book.catalog.modules.items[number].hint =
		        state->reader.has_symbols
		                ? NULL
		                : "Kernel functions get their names at the first key.";
	else if (state->is_file)
		resolver->book.catalog.modules.items[number].hint =
		        module_reader_hint(&state->reader);
}

/* A closed image gives no names, but may be open again when it is next asked for. */
static struct module_state *find_module(struct resolver *resolver, uint32_t number)
{
	struct module_state *state = *ARRAY_SLOT(resolver->modules, number);
	if (!state) {
		state = resolver->modules.items[number] = NEW(struct module_state);
		state->image = image_set_get(resolver->images, number);
	} else if (!state->image || state->is_held) {
		return state;
	}

	state->is_held = state->image && image_set_hold(resolver->images, state->image);
	state->is_file = state->is_held && !state->image->is_jit;
	if (state->is_file) {
		module_reader_init(&state->reader, state->image,
		                   resolver->images->debug_directories);
		elf_file_release_pages(
		        state->reader.elf); /* few of its symbols will be read again */
	}
	*ARRAY_SLOT(resolver->book.catalog.modules, number) =
	        describe_module(&resolver->book, number, state->image);
	update_hint(resolver, number, state);
	return state;
}

static uint32_t plain_function(struct resolver *resolver, uint32_t module, const char *name,
                               const char *note)
{
	uint32_t function = namebook_function(
	        &resolver->book, (struct function_spelling){.symbol = name,
	                                                    .module = module,
	                                                    .languages = LANGUAGE_VERBATIM});
	namebook_set_note(&resolver->book, function, note);
	return function;
}

static bool is_jit(const struct module_state *state)
{
	return state->image && state->image->is_jit;
}

/* A JIT address becomes the number of its function, or NONE. */
struct address resolver_pin(struct resolver *resolver, struct address address)
{
	struct module_state *state = find_module(resolver, address.module);
	if (!is_jit(state))
		return address;
	struct jit_name *name =
	        state->is_held ? jit_map_find(&state->jit, state->image, address.elf_addr) : NULL;
	if (name && name->function == NONE)
		name->function = plain_function(resolver, address.module, name->text, NULL);
	return (struct address){name ? name->function : NONE, address.module};
}

void resolver_pin_all(struct resolver *resolver, struct address *addresses, uint32_t count)
{
	for (uint32_t i = 0, steady = NONE; i < count; i++) {
		uint32_t module = addresses[i].module;
		if (module == steady)
			continue;
		addresses[i] = resolver_pin(resolver, addresses[i]);
		steady = is_jit(resolver->modules.items[module]) ? NONE : module;
	}
}

/* Names the other functions that the linker folded into the same code. */
static void note_aliases(struct resolver *resolver, uint32_t function, const struct symbol *aliases,
                         uint32_t count)
{
	const char *own = resolver->book.catalog.functions.items[function].name;
	AUTO_FREE char *note = string_copy("The same code is also named");
	uint32_t shown = 0;
	for (uint32_t i = 0; i < count && shown < MAX_ALIASES_SHOWN; i++) {
		AUTO_DEMANGLED struct demangled alias = demangle(aliases[i].name, 0);
		bool is_internal = alias.name[0] == '_' && strstr(alias.name, own);
		if (!is_internal && strcmp(alias.name, own) != 0) {
			AUTO_FREE char *start = note;
			note = string_format("%s%s %s", start, shown++ ? "," : "", alias.name);
		}
	}
	namebook_set_note(&resolver->book, function, shown ? note : NULL);
}

static uint32_t name_symbol(struct resolver *resolver, uint32_t module,
                            const struct module_reader *reader, struct symbol symbol)
{
	const struct symbol_table *table = &reader->table;
	const char *module_name = resolver->book.catalog.modules.items[module].name;
	if (!symbol.name) {
		AUTO_FREE char *name =
		        symbol.size ? string_format("%s+0x%" PRIx64, module_name, symbol.elf_addr)
		                    : string_format("[%s]", module_name);
		return plain_function(resolver, module, name, NULL);
	}

	if (module_reader_languages(reader, symbol.elf_addr) & LANGUAGE_VERBATIM)
		return plain_function(resolver, module, symbol.name, NULL);

	const struct symbol *aliases;
	uint32_t alias_count;
	const struct symbol *best = symbol_table_aliases(table, &symbol, &aliases, &alias_count);
	uint32_t function = namebook_function(&resolver->book,
	                                      (struct function_spelling){
	                                              .symbol = best->name,
	                                              .module = module,
	                                              .unit = symbol_table_origin_unit(table, best),
	                                              .languages = table->languages,
	                                      });
	if (alias_count > 1)
		note_aliases(resolver, function, aliases, alias_count);
	return function;
}

static uint32_t find_function(struct resolver *resolver, struct module_state *state,
                              struct location *location)
{
	struct symbol symbol =
	        state->is_file
	                ? module_reader_symbol(&state->reader, location->elf_addr)
	                : symbol_table_find_loosely(&state->reader.table, location->elf_addr);
	location->symbol_addr = symbol.elf_addr;
	location->symbol_size = symbol.size;

	/* A download can bring a name for what had none. */
	uint32_t index =
	        interner_add(&state->symbol_addresses, symbol.elf_addr << 1 | !symbol.name);
	if (index == state->symbol_functions.count)
		ARRAY_PUSH(state->symbol_functions,
		           name_symbol(resolver, location->module, &state->reader, symbol));
	return state->symbol_functions.items[index];
}

static uint32_t name_location(struct resolver *resolver, struct location *location)
{
	struct module_state *state = find_module(resolver, location->module);
	if ((state->image && !is_jit(state)) || location->module == MODULE_KERNEL)
		return find_function(resolver, state, location);

	location->detailed = true;
	uint32_t number = (uint32_t)location->elf_addr;
	if (location->module == MODULE_MARKERS)
		return plain_function(resolver, MODULE_MARKERS, marker_name(number),
		                      marker_explanation(number));
	if (location->module == MODULE_WAITS) {
		AUTO_FREE char *name = wait_name(number);
		return plain_function(
		        resolver, MODULE_WAITS, name,
		        "Time asleep in this system call. Its callers show who waited.");
	}
	if (number != NONE)
		return number;
	return plain_function(
	        resolver, location->module, "[JIT code]",
	        "Generated code that no perf map names. Start node with --perf-basic-prof, or java "
	        "with -XX:+PreserveFramePointer and run jcmd PID Compiler.perfmap.");
}

void resolver_set_location(struct resolver *resolver, uint32_t number, struct address address)
{
	struct catalog *catalog = &resolver->book.catalog;
	struct location location = {.elf_addr = address.elf_addr,
	                            .module = address.module,
	                            .first_frame = catalog->frames.count,
	                            .frame_count = 1};
	uint32_t function = name_location(resolver, &location);
	ARRAY_PUSH(catalog->frames, {.function = function, .file = NONE});
	*ARRAY_SLOT(catalog->locations, number) = location;
}

void resolver_add_location(struct resolver *resolver, struct address address)
{
	resolver_set_location(resolver, resolver->book.catalog.locations.count, address);
}

static struct frame convert_frame(struct resolver *resolver, const struct debug_frame *found,
                                  uint32_t function)
{
	struct namebook *book = &resolver->book;
	struct function *described = &book->catalog.functions.items[function];
	if (described->file == NONE) {
		described->file = namebook_file(book, found->declared.file);
		described->line = found->declared.line;
	}
	/* Line 0 is code that the compiler could not tie to any line. */
	return (struct frame){function, found->at.line ? namebook_file(book, found->at.file) : NONE,
	                      found->at.line};
}

static uint32_t name_inlined(struct namebook *book, const struct module_state *state,
                             const struct location *location, const struct debug_frame *frame)
{
	const char *file = frame->declared.file ? text_basename(frame->declared.file) : "";
	struct function_spelling spelling = {
	        .symbol = frame->symbol,
	        .module = location->module,
	        .unit = pool_number(pool_string(&book->strings, file)),
	        .languages = module_reader_languages(&state->reader, location->elf_addr),
	        .inlined = true,
	};
	return namebook_function(book, spelling);
}

static void add_inlined_frames(struct resolver *resolver, struct module_state *state,
                               struct location *location, uint32_t host)
{
	struct catalog *catalog = &resolver->book.catalog;
	struct debug_frame found[MAX_INLINE_DEPTH];
	unsigned count = module_reader_frames(&state->reader, location->elf_addr, found);
	if (count > 1) {
		location->first_frame = catalog->frames.count;
		location->frame_count = (uint16_t)count;
		ARRAY_RESIZE(catalog->frames, catalog->frames.count + count);
	}
	for (unsigned level = 0; level < count; level++) {
		const struct debug_frame *frame = &found[count - 1 - level];
		uint32_t function =
		        level ? name_inlined(&resolver->book, state, location, frame) : host;
		catalog->frames.items[location->first_frame + level] =
		        convert_frame(resolver, frame, function);
	}
}

bool resolver_detail(struct resolver *resolver, uint32_t number)
{
	struct catalog *catalog = &resolver->book.catalog;
	struct location *location = &catalog->locations.items[number];
	if (location->detailed)
		return true;

	struct module_state *state = find_module(resolver, location->module);
	if (state->is_file && !module_reader_prepare(&state->reader)) {
		snprintf(resolver->progress, sizeof resolver->progress,
		         "fetching debug info for %.60s: %s KiB",
		         catalog->modules.items[location->module].name,
		         figure_count((double)state->reader.downloaded_bytes / 1024).text);
		return false;
	}
	if (location->module == MODULE_KERNEL && !state->reader.has_symbols) {
		symbol_table_add_kernel(&state->reader.table);
		symbol_table_sort(&state->reader.table);
		state->reader.has_symbols = true;
	}

	uint32_t host = state->reader.overwritten ? location_frames(catalog, number)->function
	                                          : find_function(resolver, state, location);
	catalog->frames.items[location->first_frame].function = host;
	if (state->is_file && !state->reader.overwritten)
		add_inlined_frames(resolver, state, location, host);
	update_hint(resolver, location->module, state);
	location->detailed = true;
	return true;
}

bool resolver_is_costly(struct resolver *resolver, uint32_t module)
{
	struct module_state *state = find_module(resolver, module);
	return state->is_file ? module_reader_is_costly(&state->reader)
	                      : !state->reader.has_symbols;
}
