/* What the sampler's threads post for the others to read. */
#pragma once

#include "ptop/profile/snapshot.h"

#include <pthread.h>

enum phase {
	PHASE_OPENING,
	PHASE_RUNNING,
	PHASE_PAUSED,
	PHASE_ENDED
};

struct board {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	enum phase phase;
	struct run_info run;
	int64_t start_ns, reached_ns;
};

#define BOARD_INITIALIZER                                                                          \
	{                                                                                          \
		.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER             \
	}

void board_set_phase(struct board *board, enum phase phase);
enum phase board_await_phase_after(struct board *board, enum phase phase);
/* `start_ns` is when the profile began, and `now` how far its samples have been queued. */
void board_post(struct board *board, const struct run_info *run, int64_t start_ns, int64_t now);
int64_t board_read(struct board *board, struct run_info *run); /* returns the samples' reach */
int64_t board_elapsed_ns(struct board *board);
