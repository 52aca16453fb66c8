/* Allocation that aborts rather than fails, and growable arrays. */
#pragma once

#include "ptop/base/failure.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

#define NONE UINT32_MAX /* no index */
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define CLAMP(value, low, high) MAX(low, MIN(value, high))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define container_of(pointer, type, member)                                                        \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define NEVER_NULL __attribute__((returns_nonnull))

void *allocate(size_t count, size_t size) NEVER_NULL; /* zeroed */
void *duplicate(const void *items, size_t count, size_t size) NEVER_NULL;
char *string_copy(const char *text) NEVER_NULL;
char *string_format(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;
#define NEW(type) ((type *)allocate(1, sizeof(type)))

static inline void free_pointee(void *pointer)
{
	free(*(void **)pointer);
}
#define AUTO_FREE __attribute__((cleanup(free_pointee)))

/* An all-zero array is empty. Growing one moves its items. */
#define ARRAY(type)                                                                                \
	struct {                                                                                   \
		type *items;                                                                       \
		uint32_t count, capacity;                                                          \
	}

/* Returns room for `wanted` items, with those from `count` on zeroed. */
void *array_extend(void *items, uint32_t *capacity, uint32_t count, uint32_t wanted,
                   size_t size) NEVER_NULL;
void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
/* In items sorted by a leading uint64_t, the number whose key is at most `key`. */
uint32_t array_rank(const void *items, uint32_t count, size_t size, uint64_t key);
int compare_leading_key(const void *left, const void *right);

#define ARRAY_RESIZE(array, length)                                                                \
	({                                                                                         \
		uint32_t wanted_ = (length);                                                       \
		(array).items = array_extend((array).items, &(array).capacity, (array).count,      \
		                             wanted_, sizeof *(array).items);                      \
		(array).count = wanted_;                                                           \
	})

/* Appends, and yields the new item's address. */
#define ARRAY_PUSH(array, ...)                                                                     \
	({                                                                                         \
		__typeof__(*(array).items) pushed_ = __VA_ARGS__;                                  \
		if ((array).count >= (array).capacity || !(array).items)                           \
			(array).items =                                                            \
			        array_extend((array).items, &(array).capacity, (array).count,      \
			                     (array).count + 1, sizeof *(array).items);            \
		(array).items[(array).count++] = pushed_;                                          \
		&(array).items[(array).count - 1];                                                 \
	})

/* Yields an item's address, first extending the array with zeroes to hold it. */
#define ARRAY_SLOT(array, index)                                                                   \
	({                                                                                         \
		uint32_t slot_ = (index);                                                          \
		if (slot_ >= (array).count)                                                        \
			ARRAY_RESIZE(array, slot_ + 1);                                            \
		&(array).items[slot_];                                                             \
	})

#define ARRAY_EACH(item, array)                                                                    \
	for (__typeof__(&*(array).items) item = (array).items;                                     \
	     (item) && (item) < (array).items + (array).count; (item)++)

#define ARRAY_COPY(to, from)                                                                       \
	((to).items = duplicate((from).items, (from).count, sizeof *(from).items),                 \
	 (to).count = (to).capacity = (from).count)

#define ARRAY_LAST(array) ((array).items[(array).count - 1])
#define ARRAY_SORT(array, compare)                                                                 \
	array_sort((array).items, (array).count, sizeof *(array).items, compare)
#define ARRAY_RANK(array, key) array_rank((array).items, (array).count, sizeof *(array).items, key)
#define ARRAY_FREE(array)                                                                          \
	(free((array).items), (array).items = NULL, (array).count = (array).capacity = 0)
