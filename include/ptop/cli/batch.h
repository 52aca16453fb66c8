/* A run with no screen. */
#pragma once

#include "ptop/cli/session.h"

/* Returns when sampling is over: the target or the duration has ended, or a signal has come. */
void batch_run(struct session *session);
