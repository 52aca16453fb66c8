/* The table that Go's runtime keeps about its own functions: names, frame sizes, lines and inlined
 * calls. Stripping leaves it in place. Go 1.18 and later are read. */
#pragma once

#include "ptop/image/elf_file.h"

struct go_table {
	const struct go_layout *layout;
	struct bytes names, units, files, values, functions, function_data;
	uint64_t text_elf_addr;
	uint32_t instruction_size; /* the unit of steps between addresses */
	uint32_t function_count;   /* 0 when the file is not Go */
};

struct go_function {
	const char *name;
	uint64_t elf_addr, size;
	struct bytes record;
	bool is_root, switches_stack;
	bool is_injected; /* a signal handler makes the call to it */
};

struct go_frame {
	const char *name, *file;
	uint32_t line, first_line;
};

void go_table_init(struct go_table *table, Elf *elf); /* valid while elf is open; accepts NULL */
bool go_table_find(const struct go_table *table, uint64_t elf_addr, struct go_function *function);
/* How far sp has come down since the function was entered, or -1. */
int32_t go_function_frame_size(const struct go_table *table, const struct go_function *function,
                               uint64_t elf_addr);
/* Fills frames, innermost first and the function itself last, and returns how many. */
unsigned go_function_frames(const struct go_table *table, const struct go_function *function,
                            uint64_t elf_addr, struct go_frame *frames, unsigned capacity);
