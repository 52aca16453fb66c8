/* Keeps one copy of each distinct run of bytes, at a fixed address, numbered in order of first
 * sight. Other threads may read a copy while the owner adds more. An all-zero pool is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct pool {
	struct pooled *table;
};

const void *pool_bytes(struct pool *pool, const void *bytes, size_t size);
const char *pool_string(struct pool *pool, const char *text);
uint32_t pool_number(const void *copy);
void pool_deinit(struct pool *pool);
