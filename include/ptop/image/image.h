/* An image is a piece of code that a target has mapped: a file, held open so that it survives
 * deletion, or a process's JIT area. The sampler adds images; they then never change, live as
 * long as their set, and may be read from any thread. */
#pragma once

#include "ptop/base/memory.h"
#include "ptop/image/elf_file.h"
#include "ptop/image/origin.h"

#include <pthread.h>

struct segment {
	uint64_t file_offset, file_size, elf_addr;
};

struct image {
	uint32_t module;
	char *path;     /* as the target sees it; for a JIT area, its perf map */
	int descriptor; /* -1 when the file could not be had */
	const struct origin *origin;
	bool is_jit, is_program;
	uint16_t machine;
	struct build_id build_id;
	uint64_t entry_elf_addr, end_elf_addr;
	uint64_t fingerprint,
	        fingerprint_elf_addr; /* a word that tells it from another file in memory */
	int64_t modified_ns;
	ARRAY(struct segment) segments; /* the executable ones */
};

struct image_set {
	pthread_mutex_t lock;
	ARRAY(struct image *) images;
	ARRAY(struct origin *) origins;
	char *const *debug_directories; /* NULL-terminated; the user's --debug-dir */
};

void image_set_init(struct image_set *set, char *const *debug_directories);
void image_set_deinit(struct image_set *set);

/* Each takes over the descriptor that it is given. */
const struct origin *image_set_origin(struct image_set *set, struct origin origin);
const struct image *image_set_add_file(struct image_set *set, const struct origin *origin,
                                       const char *path, int descriptor);
const struct image *image_set_add_jit(struct image_set *set, const struct origin *origin,
                                      const char *map_path);
const struct image *image_set_get(struct image_set *set, uint32_t module); /* or NULL */

/* Whether the file has been written over since it was opened. */
bool image_is_stale(const struct image *image);
/* What to subtract from a run-time address in this mapping to get its ELF address. */
uint64_t image_bias(const struct image *image, uint64_t runtime_addr, uint64_t size,
                    uint64_t file_offset);
