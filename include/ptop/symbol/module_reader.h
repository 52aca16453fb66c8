/* Everything that names addresses in one mapped file, opened in stages: symbols at once, unwind
 * ranges for the first address that they miss, and DWARF only when asked for lines. */
#pragma once

#include "ptop/image/go_table.h"
#include "ptop/symbol/debug_info.h"
#include "ptop/symbol/symbol_table.h"

struct open_elf {
	int descriptor;
	Elf *elf;
};

struct module_reader {
	const struct image *image;
	char *const *directories;
	Elf *elf;
	struct open_elf separate, embedded, shared;
	struct symbol_table table;
	struct go_table go;
	struct debug_info *info;
	struct download *download;
	int64_t downloaded_bytes;
	bool has_symbols, gaps_read, shared_sought, lacks_shared, overwritten;
};

void module_reader_init(struct module_reader *reader, const struct image *image,
                        char *const *directories);
void module_reader_deinit(struct module_reader *reader);

/* A symbol with no name is a bare unwind range; one with no size means that nothing is known. */
struct symbol module_reader_symbol(struct module_reader *reader, uint64_t elf_addr);

unsigned module_reader_languages(const struct module_reader *reader, uint64_t elf_addr);

/* Starts or continues fetching debug files. False until lines can be asked for. */
bool module_reader_prepare(struct module_reader *reader);
bool module_reader_is_costly(const struct module_reader *reader); /* its DWARF must be inflated */
struct debug_info *module_reader_debug_info(struct module_reader *reader); /* or NULL */
unsigned module_reader_frames(struct module_reader *reader, uint64_t elf_addr,
                              struct debug_frame frames[MAX_INLINE_DEPTH]);
const char *module_reader_hint(const struct module_reader *reader); /* or NULL */
