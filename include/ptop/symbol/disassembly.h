/* The instructions of some ranges of a module, with their source lines and named targets. They
 * come from the mapped file, or for a saved profile from a file with the same build ID. */
#pragma once

#include "ptop/base/failure.h"
#include "ptop/base/pool.h"
#include "ptop/image/image.h"
#include "ptop/profile/catalog.h"

struct instruction {
	uint64_t elf_addr;
	uint64_t target_elf_addr; /* of a direct call or jump; or 0 */
	const char *text;
	const char *file; /* of the innermost frame; or NULL */
	uint32_t line, size;
};

struct disassembly {
	ARRAY(struct instruction) instructions; /* by address */
	struct pool texts;
};

/* Covers every symbol in which the function, real or inlined, has samples. `images` are those of a
 * live run, or NULL. */
bool disassemble(struct disassembly *disassembly, const struct catalog *catalog, uint32_t function,
                 struct image_set *images, char *const *debug_directories, struct failure *why);
void disassembly_deinit(struct disassembly *disassembly);
