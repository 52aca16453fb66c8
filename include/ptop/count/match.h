/* Finds, in one image, the functions or lines that fit what was asked for, and the instructions
 * whose counts add up to theirs. */
#pragma once

#include "ptop/count/flow.h"
#include "ptop/count/where.h"

#include <stdatomic.h>

struct site {
	uint64_t elf_addr;
	int32_t weight;       /* what a hit adds to the count */
	bool enters, returns; /* a call that is being timed */
};

/* One function, with all its copies, clones and template instances; or a line of one file. */
struct match {
	enum fit fit;
	char *name, *signature; /* NULL for a line */
	char *file;             /* where it is declared; NULL when unknown */
	uint32_t line;
	ARRAY(struct site) sites; /* by address */
	const char *caveat;       /* why the count may not be the source's; or NULL */
	char *refusal;            /* why it cannot be counted; or NULL */
};

struct matches {
	ARRAY(struct match) list;
};

/* It reads the image's debug info, which can take seconds, unless *cancelled is set. */
struct matches matches_find(const struct where *where, const struct image *image,
                            char *const *debug_directories, const atomic_bool *cancelled);
void matches_deinit(struct matches *matches);
bool match_is_same(const struct match *left, const struct match *right);
/* As it could be asked for; to be freed. */
char *match_describe(const struct match *match, const struct image *image);

/* The rest is for the two kinds of search. */
struct search {
	const struct where *where;
	struct module_reader reader;
	const atomic_bool *cancelled;
	struct matches matches;
};

void search_functions(struct search *search);
void search_lines(struct search *search);
void match_add_weighed_blocks(struct match *match, const struct flow *flow);
void match_refuse(struct match *match, const char *format, ...) PRINTF_LIKE(2);
