/* Keeps a profile within its limits without making any share wrong. Two light stacks that are
 * neighbours in the tree become one of the two, drawn in proportion to weight, which carries both
 * weights. Each thread's total stays exact, every other figure stays unbiased, and the error bars
 * widen by what was given up. */
#pragma once

#include "ptop/profile/profile.h"

/* Adds together the entries of a slice that have the same stack, thread and state. */
void thinning_combine(struct profile *profile, struct open_slice *slice);
void thinning_enforce_limits(struct profile *profile);
