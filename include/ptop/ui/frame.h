/* The parts of the screen around a view. */
#pragma once

#include "ptop/ui/canvas.h"
#include "ptop/ui/keys.h"

/* As many of the actions as fit, and then those of `always`. Both end at ACTION_NONE or at count.
 */
void footer_draw(struct pen pen, const enum action *actions, size_t count,
                 const enum action *always, bool searches);
