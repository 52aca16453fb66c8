#include "ptop/base/memory.h"

#include <string.h>

#define RADIX_BITS 11
#define RADIX (1U << RADIX_BITS)

static uint64_t key_at(const char *items, size_t index, size_t size)
{
	return *(const uint64_t *)(const void *)(items + index * size);
}

/* For items this small, a call to memcpy costs more than the copy. */
static void copy_item(char *to, const char *from, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t))
		memcpy(to + at, from + at, sizeof(uint64_t));
}

static void sort_by_digit(char *to, const char *from, size_t count, size_t size, unsigned shift)
{
	size_t places[RADIX + 1] = {0};
	for (size_t i = 0; i < count; i++)
		places[(key_at(from, i, size) >> shift) % RADIX + 1]++;
	for (size_t digit = 1; digit < RADIX; digit++)
		places[digit] += places[digit - 1];
	for (size_t i = 0; i < count; i++)
		copy_item(to + size * places[(key_at(from, i, size) >> shift) % RADIX]++,
		          from + i * size, size);
}

/* Tables of symbols and lines are long, but their addresses differ in few bits. */
static void sort_by_radix(char *items, size_t count, size_t size)
{
	uint64_t differing = 0;
	for (size_t i = 1; i < count; i++)
		differing |= key_at(items, i, size) ^ key_at(items, 0, size);

	AUTO_FREE char *spare = allocate(count, size);
	char *sorted = items;
	for (unsigned shift = 0; shift < 64; shift += RADIX_BITS) {
		if ((differing >> shift) % RADIX == 0)
			continue;
		char *other = sorted == items ? spare : items;
		sort_by_digit(other, sorted, count, size, shift);
		sorted = other;
	}
	if (sorted != items)
		memcpy(items, sorted, count * size);
}

/* A sorted table is often sorted again for a few added items. */
static void sort_by_leading_key(char *items, size_t count, size_t size)
{
	size_t head = 1;
	while (head < count && key_at(items, head - 1, size) <= key_at(items, head, size))
		head++;
	if (head <= count / 2) {
		sort_by_radix(items, count, size);
		return;
	}

	size_t tail = count - head;
	array_sort(items + head * size, tail, size, compare_leading_key);
	AUTO_FREE char *added = duplicate(items + head * size, tail, size);
	while (tail) {
		char *to = items + (head + tail - 1) * size;
		if (head && key_at(items, head - 1, size) > key_at(added, tail - 1, size))
			copy_item(to, items + --head * size, size);
		else
			copy_item(to, added + --tail * size, size);
	}
}

void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (compare == compare_leading_key && count > RADIX / 8)
		sort_by_leading_key(items, count, size);
	else if (count > 1)
		qsort(items, count, size, compare);
}

uint32_t array_rank(const void *items, uint32_t count, size_t size, uint64_t key)
{
	uint32_t low = 0;
	for (uint32_t high = count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		const void *item = (const char *)items + middle * size;
		if (*(const uint64_t *)item <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int compare_leading_key(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
