/* The instructions of some ranges of a module, with their source lines and named targets. They
 * come from the mapped file, or for a saved profile from a file with the same build ID. */
#pragma once

#include "ptop/base/pool.h"
#include "ptop/ui/view.h"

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

/* Covers every symbol in which the function, real or inlined, has samples. */
bool disassemble(struct disassembly *disassembly, const struct scene *scene, uint32_t function,
                 struct failure *why);
void disassembly_deinit(struct disassembly *disassembly);
