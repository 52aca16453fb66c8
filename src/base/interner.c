#include "ptop/base/interner.h"

static uint64_t hash_of(uint64_t key)
{
	return (key ^ key >> 29) * UINT64_C(0x9e3779b97f4a7c15);
}

static uint32_t number_mask(const struct interner *interner)
{
	return (uint32_t)((UINT64_C(1) << interner->slot_bits) - 1);
}

/* The bits of a slot that no number needs hold more of the hash, sparing most looks at keys. */
static uint32_t tag_of(const struct interner *interner, uint64_t key)
{
	return (uint32_t)(hash_of(key) >> 32 << interner->slot_bits);
}

static uint32_t *find_slot(const struct interner *interner, uint64_t key)
{
	uint32_t mask = number_mask(interner), tag = tag_of(interner, key);
	for (uint64_t at = hash_of(key) >> (64 - interner->slot_bits);; at = (at + 1) & mask) {
		uint32_t *slot = &interner->slots[at];
		if (!*slot ||
		    ((*slot & ~mask) == tag && interner->keys.items[(*slot & mask) - 1] == key))
			return slot;
	}
}

static void grow(struct interner *interner)
{
	free(interner->slots);
	interner->slot_bits = MAX(interner->slot_bits + 1, 3);
	interner->slots = allocate((size_t)1 << interner->slot_bits, sizeof(uint32_t));
	for (uint32_t i = 0; i < interner->keys.count; i++) {
		uint64_t key = interner->keys.items[i];
		*find_slot(interner, key) = tag_of(interner, key) | (i + 1);
	}
}

uint32_t interner_find(const struct interner *interner, uint64_t key)
{
	return interner->slots ? (*find_slot(interner, key) & number_mask(interner)) - 1 : NONE;
}

uint32_t interner_add(struct interner *interner, uint64_t key)
{
	if (!interner->slots || interner->keys.count >> (interner->slot_bits - 1))
		grow(interner);

	uint32_t *slot = find_slot(interner, key);
	if (!*slot) {
		ARRAY_PUSH(interner->keys, key);
		*slot = tag_of(interner, key) | interner->keys.count;
	}
	return (*slot & number_mask(interner)) - 1;
}

void interner_deinit(struct interner *interner)
{
	free(interner->keys.items);
	free(interner->slots);
	*interner = (struct interner){0};
}
