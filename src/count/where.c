#include "ptop/count/where.h"

#include "ptop/base/memory.h"
#include "ptop/base/short_name.h"
#include "ptop/base/text.h"

#include <ctype.h>
#include <string.h>

/* The first colon that is neither half of a scope's "::" nor inside brackets, as in [abi:cxx11]. */
static const char *find_separator(const char *text)
{
	for (const char *at = text; *at && !strchr("[<", *at); at++) {
		if (*at == ':' && at[1] != ':')
			return at;
		at += *at == ':';
	}
	return NULL;
}

struct where where_parse(const char *text, bool timed)
{
	struct where where = {.text = string_copy(text), .timed = timed};
	const char *separator = strrchr(text, ':');
	if (separator && separator[1] && !separator[1 + strspn(separator + 1, "0123456789")]) {
		where.line = (uint32_t)MIN(strtoul(separator + 1, NULL, 10), UINT32_MAX);
	} else {
		separator = find_separator(text);
		where.name = string_copy(separator ? separator + 1 : text);
	}
	const char *file = text + (text_starts_with(text, "./") ? 2 : 0);
	if (separator)
		where.file = string_format("%.*s", (int)(separator - file), file);
	return where;
}

/* An inlined copy may be known without its parameters, so the declaration tells overloads apart. */
struct where where_of_function(const struct catalog *catalog, uint32_t number, bool timed)
{
	const struct function *function = &catalog->functions.items[number];
	bool is_declared = function->file != NONE && function->line;
	const char *file = text_basename(is_declared ? catalog->files.items[function->file]
	                                             : function_module(catalog, number)->path);
	return (struct where){
	        .text = string_format("%s:%s", file, function->signature),
	        .file = string_copy(file),
	        .name = string_copy(is_declared ? function->name : function->signature),
	        .line = is_declared ? function->line : 0,
	        .timed = timed,
	};
}

void where_deinit(struct where *where)
{
	free(where->text);
	free(where->file);
	free(where->name);
}

static enum fit fit_ending(const char *whole, const char *ending, const char *separators)
{
	if (!text_ends_with(whole, ending))
		return FIT_NONE;
	size_t before = strlen(whole) - strlen(ending);
	return !before ? FIT_WHOLLY : strchr(separators, whole[before - 1]) ? FIT_PARTLY : FIT_NONE;
}

bool where_fits_path(const struct where *where, const char *path)
{
	return !where->file || (path && fit_ending(path, where->file, "/"));
}

static void erase_all(char *text, const char *start, char last)
{
	for (char *at = text, *end; (at = strstr(at, start)) && (end = strchr(at, last));)
		memmove(at, end + 1, (size_t)(strchr(end, '\0') - end));
}

static char *bare_name(const char *name)
{
	char *bare = short_name_without_templates(name);
	erase_all(bare, "<…", '>');
	erase_all(bare, "[abi:", ']');
	return bare;
}

enum fit where_fits_name(const struct where *where, const char *name, const char *signature)
{
	static const char scope_ends[] = ":./";
	if (strstr(name, "thunk to ") && !strstr(where->name, "thunk to "))
		return FIT_NONE;
	AUTO_FREE char *bare = bare_name(name);
	AUTO_FREE char *merged = short_name_without_templates(name);
	const char *const spellings[] = {name, signature, bare, merged};
	enum fit best = FIT_NONE;
	for (size_t i = 0; i < LENGTH(spellings); i++)
		best = MAX(best, fit_ending(spellings[i], where->name, scope_ends));
	return best;
}

static bool is_in_word(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_';
}

char *where_identifier(const struct where *where)
{
	if (strstr(where->name, "operator") || strpbrk(where->name, "{~"))
		return string_copy(""); /* symbols spell these otherwise */

	AUTO_FREE char *bare = bare_name(where->name);
	erase_all(bare, " [OpenMP", ']');
	erase_all(bare, "(", ')');
	char *end = text_ends_with(bare, " const") ? strrchr(bare, ' ') : strchr(bare, '\0');
	char *start = end;
	while (start > bare && is_in_word(start[-1]))
		start--;
	return string_format("%.*s", (int)(end - start), start);
}
