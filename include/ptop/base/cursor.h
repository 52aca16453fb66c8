/* Reads little-endian numbers from untrusted bytes. Past the end it yields zeroes and says so. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct bytes {
	const uint8_t *start;
	size_t size;
};

struct cursor {
	const uint8_t *at;
	size_t left;
	bool overrun;
};

static inline struct cursor cursor_at(struct bytes bytes, uint64_t offset)
{
	if (!bytes.start || offset > bytes.size)
		return (struct cursor){.overrun = true};
	return (struct cursor){bytes.start + offset, bytes.size - offset, false};
}

static inline struct bytes cursor_take(struct cursor *cursor, uint64_t size)
{
	if (size > cursor->left || !cursor->at) {
		*cursor = (struct cursor){.overrun = true};
		return (struct bytes){0};
	}
	cursor->at += size;
	cursor->left -= size;
	return (struct bytes){cursor->at - size, size};
}

static inline uint64_t cursor_number(struct cursor *cursor, unsigned size)
{
	uint64_t value = 0;
	struct bytes bytes = cursor_take(cursor, size);
	if (bytes.start && size <= sizeof value)
		memcpy(&value, bytes.start, size);
	return value;
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64;) {
		uint64_t byte = cursor_number(cursor, 1);
		value |= (byte & 0x7f) << shift;
		shift += 7;
		if (!(byte & 0x80))
			return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift
			                                              : value;
	}
	return value;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	return cursor_leb128(cursor, false);
}

static inline const char *cursor_string(struct cursor *cursor)
{
	size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
	struct bytes bytes = cursor_take(cursor, length + 1);
	return bytes.start ? (const char *)bytes.start : "";
}

static inline uint64_t bytes_number(struct bytes bytes, uint64_t offset, unsigned size)
{
	struct cursor cursor = cursor_at(bytes, offset);
	return cursor_number(&cursor, size);
}

static inline const char *bytes_string(struct bytes bytes, uint64_t offset)
{
	struct cursor cursor = cursor_at(bytes, offset);
	return cursor_string(&cursor);
}

/* As much of `size` bytes as there is from an offset on. */
static inline struct bytes bytes_slice(struct bytes bytes, uint64_t offset, uint64_t size)
{
	struct cursor cursor = cursor_at(bytes, offset);
	return cursor_take(&cursor, size < cursor.left ? size : cursor.left);
}

static inline bool bytes_start_with(struct bytes bytes, const char *prefix, size_t size)
{
	return bytes.size >= size && memcmp(bytes.start, prefix, size) == 0;
}
