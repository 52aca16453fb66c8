/* On AArch64 a system call's result overwrites its first argument, and the kernel shows a tracer no
 * copy. But C libraries often pass it from another register, which the call leaves as it was. */
#pragma once

#include "ptop/image/elf_file.h"
#include "ptop/unwind/architecture.h"

/* `code` is what surrounds the call, which is at `offset` in it. `registers` are those after it. */
bool first_argument_find(struct bytes code, size_t offset, const struct registers *registers,
                         uint64_t *argument);
