/* Names JIT code from a perf map file: lines of "START SIZE name", which the runtime appends as it
 * compiles. It reuses addresses, so an address is turned into the number of its line at once. */
#pragma once

#include "ptop/image/image.h"

struct jit_entry {
	uint64_t start, size;
	uint32_t number;
};

struct jit_map {
	ARRAY(struct jit_entry) entries; /* by address */
	ARRAY(char *) names;             /* by number */
	uint64_t largest;
	off_t bytes_read;
	uint64_t tail_checksum; /* of the last of them */
	int64_t read_at_ns;
};

/* The number of the newest line that covers the address, or NONE. */
uint32_t jit_map_find(struct jit_map *map, const struct image *image, uint64_t runtime_addr);
void jit_map_deinit(struct jit_map *map);
