/* Which function, and which calls inlined in it, cover an address in one compile unit. The unit's
 * functions are listed on first use, and each function's inlined calls when it is first hit. */
#pragma once

#include "ptop/symbol/code_ranges.h"

#define MAX_INLINE_DEPTH 128

struct inlined_call {
	Dwarf_Die die;
	uint32_t parent; /* NONE for a call in the function itself */
};

struct function_scope {
	Dwarf_Die die;
	bool indexed;
	ARRAY(struct inlined_call) calls;
	struct code_ranges call_ranges;
};

enum scopes_listed {
	SCOPES_NONE,
	SCOPES_OUTER,
	SCOPES_NESTED
};

struct scopes {
	Dwarf_Die root;
	const struct split_unit *split;
	enum scopes_listed listed;
	Dwarf_Off walked_to;
	ARRAY(struct function_scope) functions;
	struct code_ranges function_ranges;
};

/* Fills chain with the entries at an address, innermost first and the function last. */
unsigned scopes_find(struct scopes *scopes, uint64_t elf_addr, Dwarf_Die *chain[MAX_INLINE_DEPTH]);
/* Lists every function with its inlined calls. */
void scopes_index_all(struct scopes *scopes);
void scopes_deinit(struct scopes *scopes);
