/* What ptop says off the screen. Paths and names in it are cleaned, line by line. */
#pragma once

#include "ptop/base/failure.h"

#include <stdio.h>

void print_clean(FILE *stream, const char *prefix, const char *text);
void print_failure(FILE *stream, const struct failure *why);
