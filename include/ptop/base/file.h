/* Whole-file reads, and descriptors that close themselves. */
#pragma once

#include "ptop/base/failure.h"

#include <stddef.h>
#include <sys/types.h>

void close_pointee(const int *descriptor); /* ignores -1, and keeps errno */
#define AUTO_CLOSE __attribute__((cleanup(close_pointee)))

/* Reads to the end, adding a NUL. NULL with errno set on failure, EFBIG past `limit` bytes. */
char *file_read_all(int descriptor, size_t limit, size_t *size);
/* The same by name, for the kernel's text files. */
char *file_read_text(const char *format, ...) PRINTF_LIKE(1);
/* One read of a short kernel file, NUL-terminated. False when it is gone or empty. */
bool file_read_line(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3);
bool file_write_all(int descriptor, const void *bytes, size_t size);
