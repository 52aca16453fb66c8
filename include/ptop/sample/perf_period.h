/* Draws periods that a program's own cycles are unlikely to divide. */
#pragma once

#include "ptop/base/random.h"

int64_t perf_period_of_time(struct random *random, int64_t mean_ns);
/* A prime near the mean, or 0 when the mean is too small to leave a choice. */
int64_t perf_period_of_events(struct random *random, int64_t mean);
