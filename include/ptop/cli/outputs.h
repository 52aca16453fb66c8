/* The files that -o names, and the report that stands in when there are none. */
#pragma once

#include "ptop/cli/options.h"
#include "ptop/format/format.h"

bool outputs_check(const struct options *options, struct failure *why);
/* Tries every file, and says on `messages` what became of each. False if any failed. */
bool outputs_write(const struct options *options, const struct report *report, FILE *messages);
/* The report of a batch run with no -o. */
bool outputs_write_report(const struct options *options, const struct report *report, FILE *stream);
