/* Names JIT code from a perf map file: lines of "START SIZE name", which the runtime appends as it
 * compiles. It reuses addresses, and only the newest line for each address is kept. */
#pragma once

#include "ptop/image/image.h"

struct jit_name {
	uint32_t holders;
	uint32_t function; /* the user's to set; NONE at first */
	char text[];
};

struct jit_range {
	uint64_t start, end;
	struct jit_name *name;
};

struct jit_map {
	ARRAY(struct jit_range) ranges; /* sorted, and none overlap */
	off_t bytes_read;
	uint64_t tail_checksum; /* of the last of them */
	int64_t read_at_ns;
};

/* The name, which lasts until the next call, or NULL. */
struct jit_name *jit_map_find(struct jit_map *map, const struct image *image,
                              uint64_t runtime_addr);
void jit_map_deinit(struct jit_map *map);
