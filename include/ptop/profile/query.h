/* The questions that views and writers ask of a window. Each comment gives the key of a row. */
#pragma once

#include "ptop/profile/tally.h"

/* function, inlined ones summed over every place */
struct tally query_functions(const struct window *window);
/* (real function, that function or one inlined in it) */
struct tally query_hosted_functions(const struct window *window);
/* (file, line), in one function or, given NONE, in all */
struct tally query_lines(const struct window *window, uint32_t function);
/* (file, line) of the innermost frames within a real or inlined function */
struct tally query_innermost_lines(const struct window *window, uint32_t function);
/* the function that calls this one, or holds it inlined */
struct tally query_callers(const struct window *window, uint32_t function);
/* (parent row or NONE, function): what a function calls, and on down through inlined calls */
struct tally query_callees(const struct window *window, uint32_t function);
/* the function that is called from a line */
struct tally query_line_callees(const struct window *window, uint32_t file, uint32_t line);
/* (parent row or NONE, function): every stack, from its root */
struct tally query_call_tree(const struct window *window);
/* thread */
struct tally query_threads(const struct window *window);

/* Each real function's share of the self time in `count` equal stretches that end now. */
struct trends {
	uint32_t count;
	float *shares; /* by function, then stretch; negative where there were no samples */
};

struct trends query_trends(const struct window *window, uint32_t count, int64_t stretch_ns);

/* A real function with the inlined callees that take most of its self time. */
#define OUTLINE_CALLEES 5

struct outline_row {
	uint32_t function;
	uint32_t host; /* the real function that it stands under, or NONE */
	bool last;     /* of its host's callees */
	struct cost self, total;
};

struct outline {
	ARRAY(struct outline_row) rows;
};

/* The function list: real functions by self or by total cost. */
struct outline query_outline(const struct window *window, bool by_total);
