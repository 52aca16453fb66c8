/* Shows what is being counted and timed: in a pane under every view, beside rows, and in the margin
 * of the source. */
#pragma once

#include "ptop/ui/view.h"

/* The reading of a selection's line if it has one, else of its function; or NULL. */
const struct reading *readings_find(const struct snapshot *snapshot, const struct catalog *catalog,
                                    struct selection subject);
/* Takes the pane's lines from the bottom of the area. */
void readings_pane_draw(const struct snapshot *snapshot, struct area *area);
/* At the pen's right end, which it then leaves out. */
void pen_reading(struct pen *pen, const struct window *window, struct selection subject);

int readings_margin_width(const struct window *window, uint32_t file, int screen_width);
void pen_margin_reading(struct pen *pen, int width, const struct window *window,
                        struct selection line);
