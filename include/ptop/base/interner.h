/* Numbers 64-bit keys 0, 1, 2... in order of first sight. Values live in arrays beside it, so an
 * entry costs about 16 bytes: this is the table for everything on the sampling path.
 * An all-zero interner is empty. */
#pragma once

#include "ptop/base/memory.h"

struct interner {
	ARRAY(uint64_t) keys;
	uint32_t *slots; /* a tag, and a key's number + 1; or 0 */
	unsigned slot_bits;
};

uint32_t interner_find(const struct interner *interner, uint64_t key); /* or NONE */
uint32_t interner_add(struct interner *interner, uint64_t key);
void interner_deinit(struct interner *interner);

static inline uint64_t key_pair(uint32_t high, uint32_t low)
{
	return high * (UINT64_C(1) << 32) | low;
}

static inline uint32_t key_high(uint64_t key)
{
	return (uint32_t)(key >> 32);
}

static inline uint32_t key_low(uint64_t key)
{
	return (uint32_t)key;
}
