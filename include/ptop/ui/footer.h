/* The line of key hints at the bottom of the screen. */
#pragma once

#include "ptop/ui/canvas.h"
#include "ptop/ui/keys.h"

/* As many of the actions as fit, and then those of `always`. Both lists end at ACTION_NONE. */
void footer_draw(struct pen pen, const enum action *actions, const enum action *always,
                 bool searches);
