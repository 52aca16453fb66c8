/* A small made-up program, and profiles of it with a known shape. Its source and its code are in
 * tests/golden. */
#pragma once

#include "ptop/base/clock.h"
#include "ptop/profile/profile.h"
#include "ptop/profile/window.h"

enum toy_function {
	TOY_START,
	TOY_MAIN,
	TOY_STEP,
	TOY_COLLIDE,
	TOY_INTEGRATE,
	TOY_RENDER,
	TOY_SINE,
	TOY_SORT_INT,
	TOY_SORT_PAIR,
	TOY_WALK,
	TOY_VISIT,
	TOY_KERNEL,
	TOY_CUT,
	TOY_WAIT,
	TOY_FUNCTIONS
};

/* Addresses, named for what runs there or is called from there. */
enum toy_place {
	AT_START,
	AT_COLLIDE,
	AT_INTEGRATE,
	AT_RENDER,
	CALLS_SINE,
	CALLS_SORT,
	CALLS_WALK,
	AT_SINE,
	AT_SORT_INT,
	AT_SORT_PAIR,
	AT_WALK,
	WALK_CALLS_WALK,
	WALK_CALLS_VISIT,
	VISIT_CALLS_WALK,
	AT_KERNEL,
	AT_CUT,
	AT_WAIT,
	TOY_PLACES
};

struct toy_sample {
	int64_t time_ns, weight_ns;
	pid_t tid;
	enum thread_state state;
};

/* The stack is given root first, and ends with TOY_PLACES. */
void toy_add(struct profile *profile, struct toy_sample toy, const enum toy_place *stack);
#define TOY_STACK(...) ((const enum toy_place[]){__VA_ARGS__, TOY_PLACES})

struct snapshot *toy_snapshot(const struct profile *profile, int64_t end_ns);
/* 20 s of two threads, with a burst of sorting from 12 s to 14 s. */
struct snapshot *toy_run(void);
