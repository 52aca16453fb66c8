#include "ptop/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *or_abort(void *memory)
{
	if (!memory) {
		fputs("ptop: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *allocate(size_t count, size_t size)
{
	return or_abort(calloc(MAX(count, 1), size));
}

void *duplicate(const void *items, size_t count, size_t size)
{
	void *copy = or_abort(reallocarray(NULL, MAX(count, 1), size));
	return count ? memcpy(copy, items, count * size) : copy;
}

char *string_copy(const char *text)
{
	return or_abort(strdup(text));
}

char *string_format(const char *format, ...)
{
	char *text = NULL;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return or_abort(length < 0 ? NULL : text);
}

void *array_extend(void *items, uint32_t *capacity, uint32_t count, uint32_t wanted, size_t size)
{
	if (wanted > *capacity || !items) {
		*capacity = MAX(wanted, *capacity + *capacity / 2 + 4);
		items = or_abort(reallocarray(items, *capacity, size));
	}
	if (wanted > count)
		memset((char *)items + count * size, 0, (wanted - count) * size);
	return items;
}
