/* A profile's names: for each location, its function, its chain of inlined calls and their lines.
 * Every string is clean text, except paths, which must still open. The texts of functions
 * may be shared with its copies; other strings belong to a pool that outlives them all. */
#pragma once

#include "ptop/base/memory.h"
#include "ptop/base/pool.h"

#include <stdatomic.h>

struct origin;

enum module_kind {
	MODULE_KIND_NONE, /* markers and waits */
	MODULE_KIND_PROGRAM,
	MODULE_KIND_LIBRARY,
	MODULE_KIND_KERNEL,
	MODULE_KIND_JIT,
};

struct module {
	const char *name, *path, *build_id;
	const char *hint; /* what is missing and how to get it, or NULL */
	enum module_kind kind;
	unsigned word_size;
	uint64_t end_elf_addr; /* past its last segment */
	int64_t modified_ns;
	const struct origin *origin; /* where its paths lead; NULL for ptop's own view */
};

struct function {
	const char *name;      /* without parameters */
	const char *signature; /* in full */
	const char *note;      /* aliases, or why a marker is there; or NULL */
	uint64_t calls;        /* counted by a -pg build; else 0 */
	uint32_t module;
	uint32_t file, line; /* where it is declared; file may be NONE */
	bool inlined;
};

struct frame {
	uint32_t function;
	uint32_t file,
	        line; /* the line that runs, or that calls the next frame; file may be NONE */
};

struct location {
	uint64_t elf_addr;
	uint64_t symbol_addr; /* the symbol that holds it */
	uint32_t symbol_size;
	uint32_t module;
	uint32_t first_frame; /* the real function, then the calls inlined in it, outermost first */
	uint16_t frame_count;
	bool detailed; /* debug info has been consulted */
};

struct shared_texts {
	atomic_uint holders;
	struct pool pool;
};

struct shared_texts *shared_texts_create(void);
void shared_texts_release(struct shared_texts *texts); /* accepts NULL */

struct catalog {
	struct shared_texts *texts; /* or NULL */
	ARRAY(struct module) modules;
	ARRAY(struct function) functions;
	ARRAY(const char *) files;
	ARRAY(struct frame) frames;
	ARRAY(struct location) locations;
};

void catalog_copy(struct catalog *to, const struct catalog *from);
void catalog_deinit(struct catalog *catalog);
bool module_is_system_library(const struct module *module);
/* A module that has code from the file. */
const struct module *catalog_file_module(const struct catalog *catalog, uint32_t file);

static inline const struct frame *location_frames(const struct catalog *catalog, uint32_t location)
{
	return &catalog->frames.items[catalog->locations.items[location].first_frame];
}

static inline const struct frame *location_innermost(const struct catalog *catalog,
                                                     uint32_t location)
{
	return location_frames(catalog, location) + catalog->locations.items[location].frame_count -
	       1;
}

/* Whether the function, real or inlined, is one of the location's frames. */
static inline bool location_is_in(const struct catalog *catalog, uint32_t location,
                                  uint32_t function)
{
	for (uint32_t level = 0; level < catalog->locations.items[location].frame_count; level++)
		if (location_frames(catalog, location)[level].function == function)
			return true;
	return false;
}

static inline const struct module *function_module(const struct catalog *catalog, uint32_t function)
{
	return &catalog->modules.items[catalog->functions.items[function].module];
}
