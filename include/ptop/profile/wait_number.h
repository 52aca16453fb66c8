/* The address of a frame in MODULE_WAITS, which saved profiles hold too: the number of a system
 * call, with the ELF machine above it unless that is x86-64. */
#pragma once

#include <elf.h>
#include <stdint.h>

static inline uint32_t wait_number(uint16_t machine, uint32_t system_call)
{
	return machine == EM_X86_64 ? system_call : (uint32_t)machine << 16 | system_call;
}
