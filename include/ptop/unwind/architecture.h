/* What differs between processors, as seen by the unwinder and by whatever captures registers.
 * Registers go by their DWARF numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MAX_REGISTERS 17

struct architecture {
	uint16_t machine;
	unsigned word_size;
	unsigned register_count;
	unsigned sp, fp;
	unsigned pc; /* also the column of the return address */
	uint32_t callee_saved;
	uint8_t perf_index[MAX_REGISTERS];  /* in a perf sample */
	uint8_t signal_slot[MAX_REGISTERS]; /* in struct sigcontext, in words */
};

extern const struct architecture architecture_x86_64, architecture_i386;

/* The registers to ask perf_event for, whichever of the two a target turns out to be. */
uint64_t architecture_perf_mask(void);

struct registers {
	const struct architecture *architecture;
	uint32_t known; /* a bit for each value */
	uint64_t values[MAX_REGISTERS];
};

static inline bool registers_know(const struct registers *registers, uint64_t number)
{
	return number < MAX_REGISTERS && registers->known >> number & 1;
}

static inline uint64_t word_truncate(const struct architecture *architecture, uint64_t value)
{
	return architecture->word_size == 4 ? (uint32_t)value : value;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = word_truncate(registers->architecture, value);
	registers->known |= 1U << number;
}

struct registers registers_from_perf(uint64_t abi, const uint64_t *values);
