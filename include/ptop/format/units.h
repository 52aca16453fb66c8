/* A weight is nanoseconds, unless the run names something else that it counts. */
#pragma once

#include "ptop/profile/window.h"

double unit_ns(const char *unit); /* 1000 for "microseconds"; 0 unless it is a unit of time */
/* "1.25 s of CPU time", or "19,940 bytes". A string to free. */
char *amount_describe(const struct window *window, double weight);
