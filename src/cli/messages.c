#include "ptop/cli/messages.h"

#include "ptop/base/memory.h"
#include "ptop/base/text.h"

#include <string.h>

void print_clean(FILE *stream, const char *prefix, const char *text)
{
	AUTO_FREE char *copy = string_copy(text);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n")); prefix = "") {
		AUTO_FREE char *clean = text_clean(line);
		fprintf(stream, "%s%s\n", prefix, clean);
	}
}

void print_failure(FILE *stream, const struct failure *why)
{
	AUTO_FREE char *text = failure_text(why);
	print_clean(stream, "ptop: ", text);
}
