/* Applies a lens's taming: gives the window a catalog in which several functions have become one.
 * The one with the lowest number stands for the rest, so numbers stay steady between snapshots. */
#pragma once

#include "ptop/profile/window.h"

void taming_apply(struct window *window); /* between adding self costs and summing them */
void taming_release(struct tamed *tamed); /* accepts NULL */
/* The node that takes this one's self cost. */
uint32_t taming_leaf(const struct window *window, uint32_t node);
