/* --baseline in batch mode: what changed, and with --max-growth a verdict for CI. */
#pragma once

#include "ptop/profile/window.h"

#include <stdio.h>

/* Prints what grew and shrank. With a `max_growth` above 0, returns false when a function's self
 * or total share grew by more points than that and by more than the noise, or when the profiles
 * cannot be compared. */
bool gate_compare(const struct window *baseline, const struct window *current, double max_growth,
                  FILE *stream);
