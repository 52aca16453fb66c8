#include "ptop/base/interner.h"

static uint32_t *find_slot(const struct interner *interner, uint64_t key)
{
	uint64_t mixed = (key ^ key >> 29) * UINT64_C(0x9e3779b97f4a7c15);
	uint64_t mask = (UINT64_C(1) << interner->slot_bits) - 1;

	for (uint64_t at = mixed >> (64 - interner->slot_bits);; at = (at + 1) & mask) {
		uint32_t *slot = &interner->slots[at];
		if (!*slot || interner->keys.items[*slot - 1] == key)
			return slot;
	}
}

static void grow(struct interner *interner)
{
	free(interner->slots);
	interner->slot_bits = MAX(interner->slot_bits + 1, 3);
	interner->slots = allocate((size_t)1 << interner->slot_bits, sizeof(uint32_t));
	for (uint32_t i = 0; i < interner->keys.count; i++)
		*find_slot(interner, interner->keys.items[i]) = i + 1;
}

uint32_t interner_find(const struct interner *interner, uint64_t key)
{
	return interner->slots ? *find_slot(interner, key) - 1 : NONE;
}

uint32_t interner_add(struct interner *interner, uint64_t key)
{
	if (!interner->slots || interner->keys.count >> (interner->slot_bits - 1))
		grow(interner);

	uint32_t *slot = find_slot(interner, key);
	if (!*slot) {
		ARRAY_PUSH(interner->keys, key);
		*slot = interner->keys.count;
	}
	return *slot - 1;
}

void interner_deinit(struct interner *interner)
{
	free(interner->keys.items);
	free(interner->slots);
	*interner = (struct interner){0};
}
