/* Builds a catalog, giving each distinct file and function one number. */
#pragma once

#include "ptop/base/pool.h"
#include "ptop/profile/catalog.h"

struct identity {
	const struct function_spelling *spelling;
	uint32_t function;
};

struct namebook {
	struct catalog catalog;
	struct pool strings, paths;
	struct pool spellings; /* as asked for, so that each symbol is demangled once */
	ARRAY(uint32_t) spelled;
	struct pool identities; /* by signature */
	ARRAY(struct identity) identified;
	ARRAY(uint32_t) free_functions;
};

struct function_spelling {
	const char *symbol;
	uint32_t module;
	uint32_t unit; /* tells functions of one name in one module apart */
	uint32_t languages;
	uint32_t inlined;
};

uint32_t namebook_file(struct namebook *book, const char *path); /* NONE for NULL */
uint32_t namebook_function(struct namebook *book, struct function_spelling spelling);
const char *namebook_text(struct namebook *book, const char *text); /* cleaned; accepts NULL */
void namebook_set_note(struct namebook *book, uint32_t function, const char *note); /* the same */
/* Forgets the locations that are not marked, and the functions that only they lead to. What stays
 * keeps its number, and the other functions' numbers are given out again. */
void namebook_keep(struct namebook *book, const bool *marked_locations);
void namebook_deinit(struct namebook *book);
