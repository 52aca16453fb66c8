/* In wall time a pool of parked threads would outweigh the few that work. A crowd of threads that
 * all spend the window in one and the same wait is therefore left out, unless nothing else runs:
 * then the target hangs, and the crowd is the answer. */
#pragma once

#include "ptop/profile/window.h"

void idle_mark_crowds(struct window *window);
