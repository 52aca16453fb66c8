/* Attributes and names of DWARF entries. */
#pragma once

#include <elfutils/libdw.h>
#include <stdint.h>

/* Each follows an entry to its abstract origin and its declaration. Missing are NULL, 0 and "". */
Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *found);
uint64_t die_number(Dwarf_Die *die, unsigned attribute);
const char *die_string(Dwarf_Die *die, unsigned attribute);

/* The entry that first describes the function: the last of its origins and declarations. */
Dwarf_Die die_declaration(Dwarf_Die *die);
/* The linker symbol, or else the name with the namespaces and classes around it. To be freed. */
char *die_function_symbol(Dwarf_Die *die);
