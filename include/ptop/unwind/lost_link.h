/* Finds where an AArch64 leaf function returns to when its thread is asleep, and so does not show
 * x30. The stack holds only the caller's own return address. A word there is taken for that if it
 * follows a call to a function that calls the leaf, and that would keep it in just that slot. */
#pragma once

#include <stdint.h>

struct walk;

struct found_link {
	uint64_t leaf_runtime_addr, word, link;
	uint32_t module, slot;
};

/* The walk is at the leaf, but with its caller's sp. Returns 0 when nothing fits. */
uint64_t lost_link_find(struct walk *walk);
