/* The one walk behind every query. It goes down each stack, inlined frames included, asks which
 * row each frame belongs to, and sums self and total cost for each row. A stack counts once in a
 * row's total however often it recurses through it. */
#pragma once

#include "ptop/base/interner.h"
#include "ptop/profile/window.h"

struct step {
	const struct location *location;
	const struct frame *frame;
	const struct frame *caller; /* NULL at a root */
	uint32_t caller_row;        /* or NONE */
	uint32_t level;             /* 0 for a real function, 1 for a call inlined in it... */
};

#define TALLY_SKIP UINT64_MAX

struct tally_rule {
	/* The key of the step's row, or TALLY_SKIP. */
	uint64_t (*key)(const struct step *step, const void *context);
	const void *context;
	/* The key depends on the frame and its location alone, and is asked for once. */
	bool ignores_callers;
};

struct tally_row {
	uint64_t key;
	struct cost self; /* the frame is the innermost of the stack */
	struct cost
	        own; /* the frame is at the stack's leaf address: self, and calls inlined in it */
	struct cost total; /* the frame is anywhere in the stack */
};

/* Rows are in order of first sight, so a caller's row comes before those that it leads to. */
struct tally {
	ARRAY(struct tally_row) rows;
	struct interner keys;
};

struct tally tally_create(const struct window *window, struct tally_rule rule);
void tally_deinit(struct tally *tally);
#define AUTO_TALLY __attribute__((cleanup(tally_deinit)))

/* A row of zeroes when the key has none. */
struct tally_row tally_find(const struct tally *tally, uint64_t key);

/* Orders for ARRAY_SORT, heaviest first. tally_find cannot be used after sorting. */
int tally_by_self(const void *left, const void *right);
int tally_by_own(const void *left, const void *right);
int tally_by_total(const void *left, const void *right);
