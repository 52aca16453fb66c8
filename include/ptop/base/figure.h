/* Short figures, returned by value so that they can stand in an argument list. */
#pragma once

#include <stdint.h>

struct figure {
	char text[32];
};

struct figure figure_count(double count); /* 19,940 */
struct figure figure_brief(double count); /* 0.25, 19.9k, 50.0M */
struct figure figure_duration(double ns); /* 1.25 s, 310 ms, 4.5 us */
struct figure figure_rate(double hertz);  /* 1.0 kHz */
struct figure figure_clock(int64_t ns);   /* 00:42, 1:02:03 */
