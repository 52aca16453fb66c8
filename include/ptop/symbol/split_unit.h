/* Split DWARF: a unit whose entries live in a .dwo file or a .dwp package. libdw would open any
 * path that the unit names, and reads packages only from 0.191 on. So the unit's pieces are put
 * together here, as a small ordinary debug file in memory. */
#pragma once

#include "ptop/image/image.h"

struct split_unit {

	Elf *elf;
	Dwarf *dwarf;
	Dwarf_Die root;
	uint64_t base_elf_addr;
	struct bytes range_lists;
};

/* NULL when the file is missing or is of another build. `holder` has the skeleton's sections. */
struct split_unit *split_unit_open(const struct image *image, Elf *holder, Dwarf_Die *skeleton,
                                   char *const *directories);
void split_unit_close(struct split_unit *split); /* accepts NULL */

/* The offset and base with which to start dwarf_ranges; both depend on the skeleton. */
ptrdiff_t split_unit_ranges_offset(const struct split_unit *split, Dwarf_Die *die,
                                   Dwarf_Addr *base);
