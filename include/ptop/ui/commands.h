/* What each action does when the view on top has no meaning of its own for it. */
#pragma once

#include "ptop/ui/app.h"

void commands_run(struct app *app, enum action action);
void commands_show_since_reset(struct app *app); /* leaves a range picked in History */
