/* The questions that views and writers ask of a window. Each comment gives the key of a row. */
#pragma once

#include "ptop/profile/tally.h"

/* function, inlined ones summed over every place */
struct tally query_functions(const struct window *window);
/* (real function, that function or one inlined in it) */
struct tally query_hosted_functions(const struct window *window);
/* (file, line), in one function or, given NONE, in all */
struct tally query_lines(const struct window *window, uint32_t function);
/* (file, line) of the innermost frames within a real or inlined function, or NONE: self cost */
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

/* (thread, real function): self cost */
struct tally query_thread_functions(const struct window *window);
/* ELF address, in one module */
struct tally query_addresses(const struct window *window, uint32_t module);

/* A function's share of the undecayed self time, inlined callees included, since the run began. */
double query_whole_run_percent(const struct window *window, uint32_t function);

#define TREND_LENGTH 8

/* Self time in equal stretches that end with the window. A function is keyed as in the outline:
 * (host or NONE, function). */
struct trends {
	struct interner keys;
	ARRAY(float) weights; /* by key, then stretch */
	float sums[TREND_LENGTH];
};

/* Fills in the weights of the keys that the caller has added. */
void query_trends(const struct window *window, struct trends *trends, bool innermost);
void trends_deinit(struct trends *trends);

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

/* The function list: real functions by self or by total cost, each with its callees after it. */
struct outline query_outline(const struct window *window, bool by_total);
