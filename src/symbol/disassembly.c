#include "ptop/symbol/disassembly.h"

void disassembly_deinit(struct disassembly *disassembly)
{
	ARRAY_FREE(disassembly->instructions);
	pool_deinit(&disassembly->texts);
}

#ifdef HAVE_CAPSTONE
#include "ptop/base/interner.h"
#include "ptop/base/text.h"
#include "ptop/symbol/demangle.h"
#include "ptop/symbol/module_reader.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <string.h>

#define MAX_SYMBOLS 16
#define MAX_SYMBOL_SIZE (4 * MIB)

/* Loaded on demand: relocating its tables would cost each start more than the first screen. */
#define LOOK_UP(name) ((__typeof__(name) *)dlsym(decoder->library, #name))

static bool x86_branches(const char *mnemonic)
{
	return mnemonic[0] == 'j' || strstr(mnemonic, "call") || strstr(mnemonic, "jmp");
}

static bool aarch64_branches(const char *mnemonic)
{
	return strcmp(mnemonic, "b") == 0 || strcmp(mnemonic, "bl") == 0 ||
	       text_starts_with(mnemonic, "b.") || text_starts_with(mnemonic, "cb") ||
	       text_starts_with(mnemonic, "tbz") || text_starts_with(mnemonic, "tbnz");
}

static const struct dialect {
	uint16_t machine;
	cs_arch architecture;
	cs_mode mode;
	cs_opt_value syntax;
	bool (*branches)(const char *mnemonic);
} dialects[] = {
        {EM_X86_64, CS_ARCH_X86, CS_MODE_64, CS_OPT_SYNTAX_ATT, x86_branches},
        {EM_386, CS_ARCH_X86, CS_MODE_32, CS_OPT_SYNTAX_ATT, x86_branches},
        {EM_AARCH64, CS_ARCH_ARM64, CS_MODE_ARM, CS_OPT_SYNTAX_DEFAULT, aarch64_branches},
};

static const struct dialect *find_dialect(const struct image *image)
{
	for (size_t i = 0; image && i < LENGTH(dialects); i++)
		if (dialects[i].machine == image->machine)
			return &dialects[i];
	return NULL;
}

struct decoder {
	const struct dialect *dialect;
	char *const *debug_directories;
	void *library;
	csh handle;
	struct module_reader reader;
	struct disassembly *result;
};

static char *name_target(struct decoder *decoder, uint64_t target, uint64_t own_start)
{
	struct symbol symbol = module_reader_symbol(&decoder->reader, target);
	if (symbol.elf_addr == own_start)
		return string_format("<+%" PRIx64 ">", target - own_start);
	if (!symbol.name)
		return string_copy("");

	const struct symbol *aliases;
	uint32_t count;
	AUTO_DEMANGLED struct demangled names = demangle(
	        symbol_table_aliases(&decoder->reader.table, &symbol, &aliases, &count)->name,
	        decoder->reader.table.languages);
	char *name = target == symbol.elf_addr ? string_format("<%s>", names.name)
	                                       : string_format("<%s+%" PRIx64 ">", names.name,
	                                                       target - symbol.elf_addr);
	return name;
}

static void add_instruction(struct decoder *decoder, const cs_insn *decoded, uint64_t start)
{
	/* AArch64 has the target last, and marks it as it does any number. */
	const char *marked = strrchr(decoded->op_str, '#');
	char *end;
	uint64_t target = strtoull(marked ? marked + 1 : decoded->op_str, &end, 16);
	target = decoder->dialect->branches(decoded->mnemonic) && !*end ? target : 0;
	AUTO_FREE char *name = target ? name_target(decoder, target, start) : string_copy("");
	AUTO_FREE char *text = string_format("%-7s %s%s%s", decoded->mnemonic, decoded->op_str,
	                                     *name ? " " : "", name);

	struct debug_frame frames[MAX_INLINE_DEPTH];
	struct source_position at = module_reader_frames(&decoder->reader, decoded->address, frames)
	                                    ? frames[0].at
	                                    : (struct source_position){0};
	struct pool *texts = &decoder->result->texts;
	ARRAY_PUSH(decoder->result->instructions,
	           {decoded->address, target, pool_string(texts, text),
	            at.file ? pool_string(texts, at.file) : NULL, at.line, decoded->size});
}

static void add_symbol(struct decoder *decoder, uint64_t start, uint64_t size)
{
	struct bytes code = elf_file_bytes_at(decoder->reader.elf, start);
	cs_insn *decoded = NULL;
	size_t count = code.size ? LOOK_UP(cs_disasm)(decoder->handle, code.start,
	                                              MIN(MIN(size, code.size), MAX_SYMBOL_SIZE),
	                                              start, 0, &decoded)
	                         : 0;
	for (size_t i = 0; i < count; i++)
		add_instruction(decoder, &decoded[i], start);
	if (count)
		LOOK_UP(cs_free)(decoded, count);
}

static void add_symbols(struct decoder *decoder, const struct catalog *catalog, uint32_t function)
{
	struct interner starts = {0};
	for (uint32_t i = 0; i < catalog->locations.count && starts.keys.count < MAX_SYMBOLS; i++) {
		const struct location *location = &catalog->locations.items[i];
		if (!location_is_in(catalog, i, function))
			continue;
		struct symbol symbol = module_reader_symbol(&decoder->reader, location->elf_addr);
		uint32_t known = starts.keys.count;
		if (interner_add(&starts, symbol.elf_addr) == known)
			add_symbol(decoder, symbol.elf_addr, symbol.size);
	}
	interner_deinit(&starts);
	ARRAY_SORT(decoder->result->instructions, compare_leading_key);
}

static bool decode(struct decoder *decoder, const struct image *image,
                   const struct catalog *catalog, uint32_t function, struct failure *why)
{
	AUTO_FREE char *library = string_format("libcapstone.so.%d", CS_API_MAJOR);
	decoder->library = dlopen(library, RTLD_NOW);
	if (!decoder->library ||
	    LOOK_UP(cs_open)(decoder->dialect->architecture, decoder->dialect->mode,
	                     &decoder->handle) != CS_ERR_OK)
		return fail(why, 0, "Cannot load %s; install the package libcapstone-dev.",
		            library);
	LOOK_UP(cs_option)(decoder->handle, CS_OPT_SYNTAX, decoder->dialect->syntax);
	LOOK_UP(cs_option)(decoder->handle, CS_OPT_SKIPDATA, CS_OPT_ON);

	module_reader_init(&decoder->reader, image, decoder->debug_directories);
	module_reader_prepare(&decoder->reader);
	add_symbols(decoder, catalog, function);
	module_reader_deinit(&decoder->reader);
	LOOK_UP(cs_close)(&decoder->handle);
	return decoder->result->instructions.count ||
	       fail(why, 0, "The function's extent in the file is unknown.");
}

bool disassemble(struct disassembly *disassembly, const struct catalog *catalog, uint32_t function,
                 struct image_set *images, char *const *debug_directories, struct failure *why)
{
	uint32_t number = catalog->functions.items[function].module;
	const struct module *module = &catalog->modules.items[number];
	if (module->kind != MODULE_KIND_PROGRAM && module->kind != MODULE_KIND_LIBRARY)
		return fail(why, 0, "Only code from a program or library file has assembly here.");

	struct image_set found;
	image_set_init(&found, debug_directories);
	const struct image *live = images ? image_set_get(images, number) : NULL;
	bool held = live && image_set_hold(images, live);
	const struct image *image =
	        held ? live
	             : image_set_add_file(&found, module->origin, module->path,
	                                  origin_open(module->origin, module->path, REACH_TARGET));
	const struct dialect *dialect = find_dialect(image);
	bool done;
	if (!dialect)
		done = fail(why, 0, "Cannot read %s, which holds this code.", module->path);
	else if (strcmp(image->build_id.hex, module->build_id) != 0 || image_is_stale(image) ||
	         (live && !held && !module->build_id[0] &&
	          image->modified_ns != module->modified_ns))
		done = fail(why, 0, "%s is not the build that was profiled.", module->path);
	else
		done = decode(&(struct decoder){.dialect = dialect,
		                                .debug_directories = debug_directories,
		                                .result = disassembly},
		              image, catalog, function, why);
	if (held)
		image_set_release(images, live);
	image_set_deinit(&found);
	return done;
}
#else
bool disassemble(struct disassembly *disassembly, const struct catalog *catalog, uint32_t function,
                 struct image_set *images, char *const *debug_directories, struct failure *why)
{
	(void)disassembly, (void)catalog, (void)function, (void)images, (void)debug_directories;
	return fail(why, 0,
	            "This ptop was built without capstone; install libcapstone-dev and build it "
	            "again.");
}
#endif
