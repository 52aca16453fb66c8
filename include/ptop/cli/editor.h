/* Runs the user's editor on the terminal, and waits for it. */
#pragma once

#include "ptop/base/failure.h"

#include <stdint.h>

bool editor_run(int terminal, const char *path, uint32_t line, struct failure *why);
