#include "ptop/base/short_name.h"

#include "ptop/base/memory.h"
#include "ptop/base/text.h"

#include <string.h>

#define ELLIPSIS "…"

/* The length of an operator's name at this point, whose angle brackets are no brackets. */
static size_t operator_length(const char *at)
{
	if (text_starts_with(at, "->"))
		return 2;
	return text_starts_with(at, "operator")
	               ? strlen("operator") + strspn(at + strlen("operator"), "<>=-")
	               : 0;
}

/* Empties the template argument lists that lie deeper than `levels`. Rust's <T as Trait> is no
 * such list: it follows no name. */
static char *keep_levels(const char *name, int levels)
{
	char *result = allocate(2 * strlen(name) + sizeof ELLIPSIS, 2), *end = result;
	int depth = name[0] == '<' ? -1 : 0;
	for (const char *at = name; *at;) {
		size_t length = operator_length(at);
		bool opens = !length && *at == '<', closes = !length && *at == '>' && depth > 0;
		length = MAX(length, 1);
		depth -= closes;
		if (depth <= levels)
			end = mempcpy(end, at, length);
		if (opens && depth++ == levels)
			end = stpcpy(end, ELLIPSIS);
		at += length;
	}
	return result;
}

char *short_name_without_templates(const char *name)
{
	return keep_levels(name, 0);
}

char *short_name_clip(const char *text, int width)
{
	if (text_width(text) <= width)
		return string_copy(text);

	const char *end = text;
	for (const char *at = text; *at; end = at) {
		width -= wcwidth(text_next(&at));
		if (width < 1)
			break;
	}
	return string_format("%.*s" ELLIPSIS, (int)(end - text), text);
}

char *short_name_fit(const char *name, int width)
{
	AUTO_FREE char *shorter = string_copy(name);
	for (int levels = 3; levels >= 0 && text_width(shorter) > width; levels--) {
		free(shorter);
		shorter = keep_levels(name, levels);
	}

	const char *rest = shorter;
	for (const char *scope; text_width(rest) > width && (scope = strstr(rest, "::"));)
		rest = scope + 2;
	return short_name_clip(rest, width);
}
