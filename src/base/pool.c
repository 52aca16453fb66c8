#include "ptop/base/pool.h"

#include "ptop/base/memory.h"

#include <stdalign.h>
#include <uthash.h>

struct pooled {
	UT_hash_handle hh;
	uint32_t number;
	alignas(uint64_t) char bytes[];
};

const void *pool_bytes(struct pool *pool, const void *bytes, size_t size)
{
	struct pooled *entry;
	HASH_FIND(hh, pool->table, bytes, size, entry);
	if (!entry) {
		entry = allocate(1, sizeof *entry + size);
		entry->number = HASH_COUNT(pool->table);
		memcpy(entry->bytes, bytes, size);
		HASH_ADD_KEYPTR(hh, pool->table, entry->bytes, size, entry);
	}
	return entry->bytes;
}

const char *pool_string(struct pool *pool, const char *text)
{
	return pool_bytes(pool, text, strlen(text) + 1);
}

uint32_t pool_number(const void *copy)
{
	const void *entry = (const char *)copy - offsetof(struct pooled, bytes);
	return ((const struct pooled *)entry)->number;
}

void pool_deinit(struct pool *pool)
{
	struct pooled *entry = pool->table;
	HASH_CLEAR(hh, pool->table);
	while (entry) {
		struct pooled *next = entry->hh.next;
		free(entry);
		entry = next;
	}
}
