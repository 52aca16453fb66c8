/* gprof knows one program's address space. This gives every function of a profile a place in it:
 * the program's own keep their addresses, and the rest get made-up ones beyond its end, which the
 * .syms file names. */
#pragma once

#include "ptop/profile/window.h"

#define GMON_BIN_SIZE 2
#define GMON_OWN_MARK "ptop" /* in the header's spare bytes */

struct gmon_layout {
	uint32_t module; /* the executable with the most time, or NONE */
	unsigned word_size;
	uint64_t outside_addr; /* where the made-up addresses start */
};

struct gmon_layout gmon_layout_of(const struct window *window);

struct gmon_place {
	uint64_t start; /* of the function */
	uint64_t end;
	uint64_t addr; /* of the bin, which lies wholly in the function where that can be */
	uint32_t function;
};

struct gmon_place gmon_place_of(const struct gmon_layout *layout, const struct window *window,
                                uint32_t node);
