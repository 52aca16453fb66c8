/* The way back through an image's DWARF: from a name or a file to its code. These read every unit,
 * so each gives up once *cancelled is set. */
#pragma once

#include "ptop/symbol/debug_info.h"
#include "ptop/symbol/line_table.h"

#include <stdatomic.h>

struct inlined_copy {
	struct debug_frame function;
	uint32_t declared_column;
	uint64_t entry_elf_addr;
	struct code_ranges code;
	bool is_split_off; /* the rest of a function whose start stands elsewhere; no call */
};

typedef void copy_visitor(const struct inlined_copy *copy, void *context);
typedef bool file_filter(const char *path, void *context);

/* Visits the inlined copies of functions whose own names start with `identifier`. */
void debug_search_copies(struct debug_info *info, const char *identifier, copy_visitor *visit,
                         void *context, const atomic_bool *cancelled);
/* Visits all the spans of each unit that names a wanted file. */
void debug_search_spans(struct debug_info *info, file_filter *wants, span_visitor *visit,
                        void *context, const atomic_bool *cancelled);
/* Visits the spans of the unit at an address. */
void debug_search_spans_near(struct debug_info *info, uint64_t elf_addr, span_visitor *visit,
                             void *context);
bool debug_search_is_optimised(struct debug_info *info, uint64_t elf_addr);
