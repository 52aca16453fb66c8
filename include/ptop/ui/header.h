/* The lines above a view: the run, its figures, and the breadcrumb with the lens's settings. */
#pragma once

#include "ptop/ui/app.h"

/* Takes its lines from the top of the area. */
void header_draw(const struct app *app, struct area *area);
