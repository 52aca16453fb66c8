#include "ptop/symbol/module_reader.h"

#include "ptop/base/cursor.h"
#include "ptop/base/file.h"
#include "ptop/base/text.h"
#include "ptop/image/debug_file.h"
#include "ptop/symbol/demangle.h"
#include "ptop/symbol/download.h"

static struct open_elf open_elf_from(int descriptor)
{
	return (struct open_elf){descriptor, elf_file_open(descriptor)};
}

static void open_elf_close(struct open_elf *file)
{
	elf_file_close(&file->elf);
	close_pointee(&file->descriptor);
	file->descriptor = -1;
}

/* The file with the DWARF, or NULL. */
static Elf *dwarf_holder(const struct module_reader *reader)
{
	if (elf_file_section(reader->separate.elf, ".debug_info"))
		return reader->separate.elf;
	return elf_file_section(reader->elf, ".debug_info") ? reader->elf : NULL;
}

/* The vDSO's exports are mostly jumps to functions that have no symbols. */
static void name_jump_targets(struct module_reader *reader)
{
	for (uint32_t i = 0, count = reader->table.symbols.count; i < count; i++) {
		struct symbol symbol = reader->table.symbols.items[i];
		struct bytes code = elf_file_bytes_at(reader->elf, symbol.elf_addr);
		if (symbol.size < 5 || symbol.size > 9 ||
		    bytes_number(code, symbol.size - 5, 1) != 0xe9)
			continue;
		int32_t jump = (int32_t)bytes_number(code, symbol.size - 4, 4);
		ARRAY_PUSH(reader->table.symbols,
		           {.elf_addr = symbol.elf_addr + symbol.size + (uint64_t)jump,
		            .name = symbol.name});
	}
}

static void read_symbols(struct module_reader *reader)
{
	struct symbol_table *table = &reader->table;
	symbol_table_deinit(table);
	reader->gaps_read = false;
	reader->has_symbols = symbol_table_add_elf(table, reader->separate.elf, SHT_SYMTAB) ||
	                      symbol_table_add_elf(table, reader->elf, SHT_SYMTAB);
	if (!reader->has_symbols) {
		open_elf_close(&reader->embedded);
		reader->embedded = open_elf_from(debug_file_open_embedded(reader->elf));
		reader->has_symbols = symbol_table_add_elf(table, reader->embedded.elf, SHT_SYMTAB);
		symbol_table_add_elf(table, reader->elf, SHT_DYNSYM);
	}
	if (text_starts_with(reader->image->path, "[vdso"))
		name_jump_targets(reader);
	symbol_table_sort(table);
}

void module_reader_init(struct module_reader *reader, const struct image *image,
                        char *const *directories)
{
	*reader = (struct module_reader){
	        .image = image,
	        .directories = directories,
	        .overwritten = image->descriptor >= 0 && image_is_stale(image),
	        .separate.descriptor = -1,
	        .embedded.descriptor = -1,
	        .shared.descriptor = -1,
	};
	reader->elf = reader->overwritten ? NULL : elf_file_open(image->descriptor);
	go_table_init(&reader->go, reader->elf);
	if (!dwarf_holder(reader))
		reader->separate = open_elf_from(debug_file_open(image, reader->elf, directories));
	if (!dwarf_holder(reader) && !reader->go.function_count && image->path[0] == '/')
		reader->download = download_start(image->build_id.hex);
	read_symbols(reader);
}

void module_reader_deinit(struct module_reader *reader)
{
	download_abandon(reader->download);
	debug_info_close(reader->info);
	symbol_table_deinit(&reader->table);
	open_elf_close(&reader->separate);
	open_elf_close(&reader->embedded);
	open_elf_close(&reader->shared);
	elf_file_close(&reader->elf);
}

/* Names point into the mapped file, so they change when it is written over in place. */
static bool is_overwritten(struct module_reader *reader)
{
	reader->overwritten = reader->overwritten || (reader->elf && image_is_stale(reader->image));
	return reader->overwritten;
}

unsigned module_reader_languages(const struct module_reader *reader, uint64_t elf_addr)
{
	struct go_function go;
	return go_table_find(&reader->go, elf_addr, &go) ? LANGUAGE_VERBATIM
	                                                 : reader->table.languages;
}

struct symbol module_reader_symbol(struct module_reader *reader, uint64_t elf_addr)
{
	if (is_overwritten(reader))
		return (struct symbol){0};

	struct go_function go;
	if (go_table_find(&reader->go, elf_addr, &go))
		return (struct symbol){go.elf_addr, go.name, (uint32_t)go.size, 0};

	const struct symbol *symbol = symbol_table_find(&reader->table, elf_addr);
	if (!symbol && !reader->gaps_read) {
		reader->gaps_read = true;
		symbol_table_add_plt(&reader->table, reader->elf);
		symbol_table_add_unwind_ranges(&reader->table, reader->elf);
		elf_file_release_pages(reader->elf);
		symbol_table_sort(&reader->table);
		symbol = symbol_table_find(&reader->table, elf_addr);
	}
	return symbol ? *symbol : symbol_table_find_loosely(&reader->table, elf_addr);
}

static bool finish_download(struct module_reader *reader)
{
	int descriptor;
	if (!download_poll(reader->download, &descriptor, &reader->downloaded_bytes))
		return false;
	download_abandon(reader->download);
	reader->download = NULL;

	struct open_elf fetched = open_elf_from(descriptor);
	struct build_id wanted = reader->shared_sought ? debug_file_shared_id(dwarf_holder(reader))
	                                               : reader->image->build_id;
	if (strcmp(elf_file_build_id(fetched.elf).hex, wanted.hex) != 0) {
		open_elf_close(&fetched);
	} else if (reader->shared_sought) {
		reader->shared = fetched;
		reader->lacks_shared = false;
	} else {
		open_elf_close(&reader->separate);
		reader->separate = fetched;
		read_symbols(reader);
	}
	return true;
}

bool module_reader_prepare(struct module_reader *reader)
{
	if (is_overwritten(reader))
		return true;
	if (reader->download && !finish_download(reader))
		return false;

	Elf *holder = reader->shared_sought ? NULL : dwarf_holder(reader);
	reader->shared_sought = true;
	if (holder) {
		int descriptor = holder == reader->elf ? reader->image->descriptor
		                                       : reader->separate.descriptor;
		reader->shared = open_elf_from(debug_file_open_shared(
		        reader->image, holder, descriptor, reader->directories));
		reader->lacks_shared = !reader->shared.elf && debug_file_shared_id(holder).hex[0];
		if (reader->lacks_shared)
			reader->download = download_start(debug_file_shared_id(holder).hex);
	}
	return !reader->download;
}

bool module_reader_is_costly(const struct module_reader *reader)
{
	GElf_Shdr header;
	return !reader->info &&
	       gelf_getshdr(elf_file_section(dwarf_holder(reader), ".debug_info"), &header) &&
	       header.sh_flags & SHF_COMPRESSED && header.sh_size > 256 * KIB;
}

static unsigned go_frames(struct module_reader *reader, const struct go_function *function,
                          uint64_t elf_addr, struct debug_frame *frames)
{
	struct go_frame found[MAX_INLINE_DEPTH];
	unsigned count =
	        go_function_frames(&reader->go, function, elf_addr, found, MAX_INLINE_DEPTH);
	for (unsigned i = 0; i < count; i++) {
		const char *file = *found[i].file ? found[i].file : NULL;
		frames[i] = (struct debug_frame){
		        found[i].name, {file, found[i].first_line}, {file, found[i].line}};
	}
	return count;
}

struct debug_info *module_reader_debug_info(struct module_reader *reader)
{
	Elf *holder = reader->info ? NULL : dwarf_holder(reader);
	if (holder)
		reader->info = debug_info_open(reader->image, holder, reader->shared.elf,
		                               reader->directories);
	return reader->info;
}

unsigned module_reader_frames(struct module_reader *reader, uint64_t elf_addr,
                              struct debug_frame frames[MAX_INLINE_DEPTH])
{
	struct go_function go;
	if (go_table_find(&reader->go, elf_addr, &go))
		return go_frames(reader, &go, elf_addr, frames);

	struct debug_info *info = module_reader_debug_info(reader);
	return info ? debug_info_find(info, elf_addr, frames) : 0;
}

const char *module_reader_hint(const struct module_reader *reader)
{
	if (reader->overwritten)
		return "The file was written over while the program ran. Restart the program.";
	if (!reader->elf)
		return "The mapped file is gone, unreadable or not ELF. If it was deleted, run "
		       "ptop as root or restart the program.";
	if (reader->info && debug_info_lacks_split_files(reader->info))
		return "Its .dwo or .dwp files are missing, so inlined calls are too. Pass "
		       "--debug-dir DIR.";
	if (reader->lacks_shared)
		return "The dwz file that holds part of its debug info is missing, so some inlined "
		       "calls have no names. Pass --debug-dir DIR or set DEBUGINFOD_URLS.";
	if (reader->info && debug_info_is_empty(reader->info))
		return "Its debug info cannot be read. It is damaged, or compressed in a way that "
		       "this libelf does not know: try objcopy --decompress-debug-sections.";
	if (reader->info || dwarf_holder(reader) || reader->go.function_count ||
	    reader->image->path[0] != '/')
		return NULL;
	if (reader->has_symbols)
		return "No debug info, so no inlined calls or lines. Build with -g, install its "
		       "-dbgsym package, pass --debug-dir DIR or set DEBUGINFOD_URLS.";
	return "Stripped, so some functions show as addresses. Install its -dbgsym package, pass "
	       "--debug-dir DIR or set DEBUGINFOD_URLS.";
}
