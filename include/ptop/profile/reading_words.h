/* Puts a reading into words, for the screen and the report. "~" marks an estimate, ">" a lower
 * bound, and "?" a count that may not be the source's. Strings are to be freed. */
#pragma once

#include "ptop/profile/snapshot.h"

char *reading_title(const struct reading *reading, int width);
char *reading_summary(const struct reading *reading, const struct run_info *run);
char *reading_times(const struct reading *reading); /* NULL unless it has any */
/* The total alone, or with the rate and the cost of a hit. */
char *reading_brief(const struct reading *reading, const struct run_info *run, bool in_full);
const char *reading_absence(bool is_final);

struct class_range {
	unsigned first, end; /* of the classes that hold calls */
	uint64_t most;
};

struct class_range call_times_range(const struct call_times *times);
