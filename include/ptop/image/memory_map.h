/* The executable mappings of one process at one moment. An all-zero map is empty. */
#pragma once

#include "ptop/image/image.h"

struct mapping {
	uint64_t start, end; /* run-time addresses */
	uint64_t bias;
	const struct image *image;
};

struct memory_map {
	ARRAY(struct mapping) mappings; /* sorted, and none overlap */
};

void memory_map_add(struct memory_map *map, struct mapping mapping); /* replaces what it covers */
const struct mapping *memory_map_find(const struct memory_map *map, uint64_t runtime_addr);
