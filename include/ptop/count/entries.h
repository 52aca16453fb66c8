/* Chooses the instructions that count a function's calls, or that time them. */
#pragma once

#include "ptop/count/match.h"
#include "ptop/symbol/debug_search.h"

struct copy {
	struct symbol host;
	uint32_t match;
	struct inlined_copy inlined;
};

struct copies {
	ARRAY(struct copy) list;
};

void entries_add_body(struct search *search, struct match *match, struct symbol symbol);
/* Call after the bodies. It empties the list. */
void entries_add_copies(struct search *search, struct copies *copies);
