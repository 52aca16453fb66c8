/* Address ranges, each with the number of whatever covers it. Ranges may nest. */
#pragma once

#include "ptop/base/memory.h"
#include "ptop/image/elf_file.h"

struct code_range {
	uint64_t start, end;
	uint64_t reach; /* the highest end up to here, which bounds a search */
	uint32_t owner;
};

struct code_ranges {
	ARRAY(struct code_range) ranges;
};

struct split_unit;

/* Adds a DIE's live ranges, and returns whether it has any. `split` is NULL outside split DWARF. */
bool code_ranges_add(struct code_ranges *ranges, Dwarf_Die *die, const struct split_unit *split,
                     uint32_t owner);
void code_ranges_sort(struct code_ranges *ranges);
/* The owner of the innermost range at an address, or NONE. An inner owner has the higher number. */
uint32_t code_ranges_find(const struct code_ranges *ranges, uint64_t elf_addr);
