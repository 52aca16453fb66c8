/* A module's functions by address. Names point into the files that they were read from, or into
 * the table. An all-zero table is empty. */
#pragma once

#include "ptop/base/memory.h"
#include "ptop/base/pool.h"

#include <gelf.h>

struct symbol {
	uint64_t elf_addr;
	const char *name; /* NULL for code that only the unwind tables know */
	uint32_t size;    /* 0 when unknown */
	uint32_t unit;    /* tells static functions of one name apart; 0 for a global one */
};

struct symbol_table {
	ARRAY(struct symbol) symbols;
	ARRAY(struct symbol) unwind_ranges;
	struct pool names;
	unsigned languages; /* enum language */
};

/* Returns whether the file has a table of that type: SHT_SYMTAB or SHT_DYNSYM. */
bool symbol_table_add_elf(struct symbol_table *table, Elf *elf, unsigned type);
void symbol_table_add_plt(struct symbol_table *table, Elf *elf);
void symbol_table_add_unwind_ranges(struct symbol_table *table, Elf *elf);
void symbol_table_add_kernel(struct symbol_table *table);
void symbol_table_sort(struct symbol_table *table); /* after adding symbols, before finding any */
void symbol_table_deinit(struct symbol_table *table);

/* The symbol whose stated size covers the address, or NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t elf_addr);
/* The same among unwind ranges and symbols with no size. Never a neighbour: a symbol with no size
 * names only the range that starts with it, or code that no range covers. */
struct symbol symbol_table_find_loosely(const struct symbol_table *table, uint64_t elf_addr);

/* The best of the names at the symbol's address, and the number of them, which start at *first. */
const struct symbol *symbol_table_aliases(const struct symbol_table *table,
                                          const struct symbol *symbol, const struct symbol **first,
                                          uint32_t *count);
/* The unit of the function that a compiler's clone was made from. */
uint32_t symbol_table_origin_unit(const struct symbol_table *table, const struct symbol *symbol);
