/* An image is a piece of code that a target has mapped: a file, held open so that it survives
 * deletion, or a process's JIT area. The sampler adds images; they live as long as their set, and
 * may be read from any thread. Once nothing maps an image it is retired, and its file is closed as
 * soon as nobody holds it: to use the descriptor of one that may not be mapped, hold it. */
#pragma once

#include "ptop/base/memory.h"
#include "ptop/base/pool.h"
#include "ptop/image/elf_file.h"
#include "ptop/image/origin.h"

#include <pthread.h>
#include <stdatomic.h>

struct segment {
	uint64_t file_offset, file_size, elf_addr;
};

struct image {
	uint32_t module;
	char *path;     /* as the target sees it */
	char *map_path; /* a JIT area's perf map. A closed area is used again for another process */
	atomic_int descriptor; /* -1 when the file could not be had, or has been closed */
	const struct origin *_Atomic origin;
	bool is_jit, is_program;
	uint16_t machine;
	struct build_id build_id;
	uint64_t entry_elf_addr, end_elf_addr;
	uint64_t fingerprint,
	        fingerprint_elf_addr; /* a word that tells it from another file in memory */
	int64_t modified_ns, size;
	ARRAY(struct segment) segments; /* the executable ones */
	uint32_t holders;               /* under the set's lock */
	bool is_retired, is_used;       /* for the thread that adds images */
};

struct image_list {
	ARRAY(struct image *) images;
};

struct image_set {
	pthread_mutex_t lock;
	ARRAY(struct image *) images;
	struct image_list retired; /* and not yet taken */
	int retired_bell;
	char *const *debug_directories; /* NULL-terminated; the user's --debug-dir */

	/* The rest is for the thread that adds images. */
	struct image_list current; /* not retired */
	struct image_list closing; /* retired, and perhaps still held */
	struct image_list closed_jit;
	ARRAY(struct origin *) origins, closed_origins;
	uint32_t opened_since_sweep;
	struct pool file_keys;
	ARRAY(const struct image *) files;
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

/* False when the image has been closed. Any thread may hold and release. */
bool image_set_hold(struct image_set *set, const struct image *image);
void image_set_release(struct image_set *set, const struct image *image);
/* Brings a retired image back, and takes over the descriptor, if that is of the same file. */
bool image_set_revive(struct image_set *set, const struct image *image, const struct origin *origin,
                      int descriptor);
/* Where to keep the image of a file: NULL at first. It moves at the next call. */
const struct image **image_set_file_slot(struct image_set *set, uint64_t device, uint64_t inode);

/* Whether the file has been written over since it was opened. */
bool image_is_stale(const struct image *image);
/* What to subtract from a run-time address in this mapping to get its ELF address. */
uint64_t image_bias(const struct image *image, uint64_t runtime_addr, uint64_t size,
                    uint64_t file_offset);
uint64_t image_file_offset(const struct image *image,
                           uint64_t elf_addr);   /* UINT64_MAX if no code */
bool image_is_loader(const struct image *image); /* the dynamic linker */
