/* Stays with a launched program once the screen has closed, passing on its input and signals. */
#pragma once

#include "ptop/cli/session.h"

/* Returns when the program has ended, and all its output has been shown. */
void relay_until_end(struct session *session);
