/* Fields of AArch64 instructions, for those who read a file's code. */
#pragma once

#include "ptop/base/cursor.h"

#define AARCH64_INSTRUCTION_SIZE 4
#define AARCH64_SVC 0xd4000001 /* makes a system call */

static inline unsigned aarch64_field(uint32_t word, unsigned lowest, unsigned width)
{
	return word >> lowest & ((1U << width) - 1);
}

static inline int64_t aarch64_signed_field(uint32_t word, unsigned lowest, unsigned width)
{
	int64_t sign = INT64_C(1) << (width - 1);
	return (aarch64_field(word, lowest, width) ^ sign) - sign;
}

/* The slot that a PLT entry jumps through, given the two instructions at an address; 0 unless they
 * are `adrp x16, PAGE; ldr x17, [x16, OFFSET]`. That PAGE is 4 KiB whatever the kernel's is. */
static inline uint64_t aarch64_plt_slot(uint64_t pair, uint64_t elf_addr)
{
	uint32_t adrp = (uint32_t)pair, load = (uint32_t)(pair >> 32);
	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return 0;
	int64_t pages = aarch64_signed_field(adrp, 5, 19) * 4 + aarch64_field(adrp, 29, 2);
	return (((elf_addr >> 12) + (uint64_t)pages) << 12) +
	       (uint64_t)aarch64_field(load, 10, 12) * 8;
}
