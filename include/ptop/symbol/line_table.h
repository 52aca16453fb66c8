/* One compile unit's line table. It is decoded here because libdw sorts all rows together, so that
 * the rows of code that the linker discarded mix with live ones, and because it costs several
 * times the time and memory. */
#pragma once

#include "ptop/base/memory.h"
#include "ptop/image/elf_file.h"

struct line_sections {
	struct bytes line, line_strings, strings;
};

struct line_row {
	uint64_t elf_addr;
	uint32_t file; /* NONE ends a run of rows */
	uint32_t line;
};

struct line_table {
	ARRAY(char *) files; /* paths, by DWARF file number */
	ARRAY(struct line_row) rows;
	bool rows_read;
	struct bytes program, opcode_lengths;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	bool starts_as_statement;
};

/* Reads the header and its file names only. */
void line_table_init(struct line_table *table, const struct line_sections *sections,
                     uint64_t offset, const char *compile_directory);
void line_table_deinit(struct line_table *table);
const char *line_table_file(const struct line_table *table, uint64_t number);        /* or NULL */
const struct line_row *line_table_find(struct line_table *table, uint64_t elf_addr); /* or NULL */

/* A row as the compiler wrote it, with the code that it covers, which may be none. */
struct line_span {
	uint64_t start, end;
	const char *file;
	uint32_t line, column;
	bool is_statement;
};

typedef void span_visitor(const struct line_span *span, void *context);
void line_table_each_span(const struct line_table *table, span_visitor *visit, void *context);

/* Linkers point the debug info of discarded code at 0, 1 or the top of the address space. */
static inline bool is_discarded(uint64_t elf_addr)
{
	return elf_addr <= 1 || elf_addr >= UINT64_MAX - 1 || elf_addr - (UINT32_MAX - 1) <= 1;
}
