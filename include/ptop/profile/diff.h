/* Compares two windows, which may come from different builds: functions are matched by name and
 * lines by file name and number. Figures are shares of each window, in percent. */
#pragma once

#include "ptop/profile/window.h"

struct change {
	double before, after;
	double noise; /* the 95% interval of the difference */
};

struct diff_row {
	const char *name;   /* of the function, or the path of the file; borrowed from a window */
	const char *module; /* "" for a line */
	uint32_t line;      /* 0 for a function */
	uint32_t current;   /* the function or file in the current window, or NONE */
	struct change self,
	        total; /* self belongs to the innermost frame; a line's total is its self */
};

struct diff {
	ARRAY(struct diff_row) rows; /* the largest change in self first */
};

struct diff diff_functions(const struct window *baseline, const struct window *current);
struct diff diff_lines(const struct window *baseline, const struct window *current);
bool change_is_noise(struct change change);
