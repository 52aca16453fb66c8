/* A failure says what went wrong, on what, why, and the remedy. Code fills one in and returns;
 * only main and the status line print it. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

struct failure {
	int error; /* errno, or 0 */
	char message[2048];
	char remedy[512];
};

/* Both return false, so that a caller can end with `return fail(...)`. */
bool fail(struct failure *why, int error, const char *format, ...) PRINTF_LIKE(3);
bool suggest(struct failure *why, const char *format, ...) PRINTF_LIKE(2);
char *failure_text(const struct failure *why); /* with its remedy; to be freed */
