#include "ptop/base/text.h"

#include "ptop/base/memory.h"

#include <langinfo.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define REPLACEMENT L'\ufffd'

bool text_init(void)
{
	setlocale(LC_CTYPE, "");
	if (strcmp(nl_langinfo(CODESET), "UTF-8") == 0)
		return true;
	setlocale(LC_CTYPE, "C.UTF-8");
	return false;
}

/* These have a width of 0, but make a terminal or an editor show text in another order. */
static bool reorders_text(wchar_t character)
{
	return (character >= 0x202a && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

wchar_t text_next(const char **cursor)
{
	if (**cursor >= ' ' && **cursor <= '~')
		return (unsigned char)*(*cursor)++;

	wchar_t character = 0;
	size_t length = mbrtowc(&character, *cursor, strnlen(*cursor, 4), &(mbstate_t){0});
	bool decoded = length >= 1 && length <= 4;
	*cursor += decoded ? length : 1;
	return decoded && wcwidth(character) >= 0 && !reorders_text(character) ? character
	                                                                       : REPLACEMENT;
}

int text_width(const char *text)
{
	int width = 0;
	while (*text) {
		int columns = wcwidth(text_next(&text));
		width += columns < 0 ? 1 : columns;
	}
	return width;
}

char *text_clean(const char *text)
{
	ARRAY(char) clean = {0};
	while (*text) {
		const char *start = text;
		bool replaced = text_next(&text) == REPLACEMENT;
		uint32_t length = replaced ? 3 : (uint32_t)(text - start);
		ARRAY_RESIZE(clean, clean.count + length);
		memcpy(clean.items + clean.count - length, replaced ? "\ufffd" : start, length);
	}
	ARRAY_PUSH(clean, '\0');
	return clean.items;
}

char *text_shell_quote(const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	                            "0123456789_-+=./:,@%";
	if (*word && !word[strspn(word, plain)])
		return string_copy(word);

	char *quoted = allocate(4 * strlen(word) + 3, 1);
	char *end = stpcpy(quoted, "'");
	for (; *word; word++)
		end = stpcpy(end, *word == '\'' ? "'\\''" : (char[]){*word, '\0'});
	*end = '\'';
	return quoted;
}

char *text_join_command(char *const *words)
{
	ARRAY(char) line = {0};
	for (; *words; words++) {
		AUTO_FREE char *quoted = text_shell_quote(*words);
		if (line.count)
			ARRAY_PUSH(line, ' ');
		for (const char *at = quoted; *at; at++)
			ARRAY_PUSH(line, *at);
	}
	ARRAY_PUSH(line, '\0');
	return line.items;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

void text_copy(char *to, size_t size, const char *text)
{
	*to = '\0';
	for (size_t used = 0; *text;) {
		const char *start = text;
		bool kept = text_next(&text) != REPLACEMENT || *start == '\n';
		size_t length = kept ? (size_t)(text - start) : 1;
		if (used + length >= size)
			return;
		memcpy(to + used, kept ? start : "?", length);
		used += length;
		to[used] = '\0';
	}
}

void text_append(char *text, size_t size, const char *format, ...)
{
	size_t used = strlen(text);
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text + used, size - used, format, arguments);
	va_end(arguments);
}

bool path_is_system(const char *path)
{
	return text_starts_with(path, "/usr/include/") || text_starts_with(path, "/usr/lib") ||
	       text_starts_with(path, "/lib") || text_starts_with(path, "/rustc/") ||
	       text_starts_with(path, "[vdso") || strstr(path, "/include/c++/");
}
