/* The list that ptop alone opens with: processes to choose from, busiest first. */
#pragma once

#include "ptop/target/candidates.h"
#include "ptop/ui/list.h"
#include "ptop/ui/prompt.h"

struct picker {
	struct candidates candidates;
	struct list list;
	struct prompt filter;
	bool filtering;
};

/* Returns the chosen pid, 0 to go on, or -1 to quit. */
pid_t picker_key(struct picker *picker, int key);
void picker_draw(struct picker *picker, struct canvas *canvas);
void picker_deinit(struct picker *picker);
