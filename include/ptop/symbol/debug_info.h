/* An image's DWARF: from an address to its inlined calls and their lines. Units are read as they
 * are hit. Strings stay valid until the handle is closed. */
#pragma once

#include "ptop/image/image.h"
#include "ptop/symbol/scopes.h"

struct source_position {
	const char *file; /* NULL when unknown */
	uint32_t line;
};

struct debug_frame {
	const char *symbol; /* the same pointer for each call of one function */
	struct source_position declared, at;
};

struct debug_info;

/* `elf` holds the DWARF, and `shared` is its dwz file or NULL. Both must outlive the handle. */
struct debug_info *debug_info_open(const struct image *image, Elf *elf, Elf *shared,
                                   char *const *directories);
void debug_info_close(struct debug_info *info); /* accepts NULL */

/* Fills frames, innermost first and the real function last, and returns how many. */
unsigned debug_info_find(struct debug_info *info, uint64_t elf_addr,
                         struct debug_frame frames[MAX_INLINE_DEPTH]);
bool debug_info_lacks_split_files(const struct debug_info *info);
bool debug_info_is_empty(const struct debug_info *info); /* no unit describes any code */
