/* Names, paths, source and program output are untrusted bytes. Whatever reaches a terminal or a
 * file is decoded here, as UTF-8, with anything that is not a printable character replaced. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <wchar.h>

#include "ptop/base/failure.h"

/* Call once, before any thread starts. Returns whether the user's own locale is UTF-8. */
bool text_init(void);

/* Decodes one character and steps past it. *cursor must not be at the terminating NUL. */
wchar_t text_next(const char **cursor);
int text_width(const char *text);

/* Each returns a string to free. */
char *text_clean(const char *text);
char *text_shell_quote(const char *word);
char *text_join_command(char *const *words);

/* Copies whole characters while they fit, with ? for any but a newline that cannot be printed. */
void text_copy(char *to, size_t size, const char *text);

/* Adds to the string in a buffer as much as fits. */
void text_append(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
const char *text_basename(const char *path);
bool path_is_system(const char *path); /* of a library or a header that is not the user's own */
