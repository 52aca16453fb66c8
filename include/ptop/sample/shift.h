/* One backend's turn at sampling, from its opening to its closing, on a thread of its own. */
#pragma once

#include "ptop/sample/backend.h"
#include "ptop/sample/board.h"
#include "ptop/sample/waits.h"

enum order {
	ORDER_STOP = 1,
	ORDER_PAUSE = 2,
	ORDER_SWITCH = 4,
	ORDER_WALL = 8,
	ORDER_EXEC = 16
};

struct shift {
	const struct backend *backend;
	bool may_give_way; /* to the next backend, if this one turns out not to suit */
	bool opened, finished;
	struct failure refusal; /* why it did not open, or gave way; else an empty message */

	/* The rest lasts from one shift to the next. */
	struct sampling sampling;
	struct waits waits;
	struct run_info run;
	struct ledger at_open;
	int64_t begin_ns, duration_ns, end_ns;

	/* These are shared with other threads. */
	atomic_uint orders;
	int bell; /* rung for each order */
	struct board board;
};

/* Before begin_ns, it only proves that the backend opens. */
void shift_work(struct shift *shift);
/* Sleeps until begin_ns, and through a pause. False when sampling is over. */
bool shift_await_next(struct shift *shift);
