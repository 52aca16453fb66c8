/* What differs between processors, as seen by the unwinder and by whatever captures registers.
 * Registers go by their DWARF numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MAX_REGISTERS 33
#define REGISTER_BIT(number) (UINT64_C(1) << (number))

struct architecture {
	uint16_t machine;
	unsigned word_size;
	unsigned register_count;
	unsigned sp, fp;
	unsigned pc;
	unsigned link; /* where a call leaves the return address; 0 when that is the stack */
	bool signs_returns;
	uint64_t callee_saved;
	const struct code_shapes *shapes;
	uint8_t perf_index[MAX_REGISTERS];  /* in a perf sample */
	uint8_t signal_slot[MAX_REGISTERS]; /* in struct sigcontext, in words */
};

extern const struct architecture architecture_x86_64, architecture_i386, architecture_aarch64;
extern const struct architecture *const architecture_native;

/* That of an ELF file, if this machine runs it and ptop knows it; otherwise NULL. */
const struct architecture *architecture_of(uint16_t machine);

/* The registers to ask perf_event for, whether a target turns out to be 64-bit or 32-bit. */
uint64_t architecture_perf_mask(void);

struct registers {
	const struct architecture *architecture;
	uint64_t known; /* a bit for each value */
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
	registers->known |= REGISTER_BIT(number);
}

struct registers registers_from_perf(uint64_t abi, const uint64_t *values);
