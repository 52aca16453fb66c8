/* The inside of a debug_info handle, for the files that answer its questions. */
#pragma once

#include "ptop/base/interner.h"
#include "ptop/base/pool.h"
#include "ptop/symbol/debug_info.h"
#include "ptop/symbol/line_table.h"
#include "ptop/symbol/split_unit.h"

struct unit {
	Dwarf_Die die;
	bool opened;
	struct split_unit *split;
	struct scopes scopes;
};

struct debug_info {
	const struct image *image;
	char *const *directories;
	Elf *elf;
	Dwarf *dwarf, *shared;
	struct line_sections sections, shared_sections;
	ARRAY(struct unit) units;
	struct code_ranges unit_ranges;
	struct interner table_units; /* Dwarf_CU addresses */
	ARRAY(struct line_table *) tables;
	struct interner function_dies; /* addresses of declarations */
	ARRAY(struct debug_frame) functions;
	struct pool symbols;
	bool lacks_split_files;
};

struct unit *unit_at(struct debug_info *info, uint64_t elf_addr); /* or NULL */
void unit_open(struct debug_info *info, struct unit *unit);       /* before using its scopes */
/* The line table that file numbers in `holder` refer to. A split unit uses its skeleton's. */
struct line_table *unit_table(struct debug_info *info, struct unit *unit, Dwarf_CU *holder);
struct debug_frame unit_function(struct debug_info *info, struct unit *unit, Dwarf_Die *die);
