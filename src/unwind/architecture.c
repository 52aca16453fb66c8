#include "ptop/unwind/architecture.h"

#include "ptop/unwind/code_shapes.h"

#include <elf.h>
#include <linux/perf_event.h>

#define BIT REGISTER_BIT
#define BITS(first, last) (BIT((last) + 1) - BIT(first))
#define AARCH64_IN_ORDER                                                                           \
	{                                                                                          \
		0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22,  \
		        23, 24, 25, 26, 27, 28, 29, 30, 31, 32                                     \
	}

/* An x86 sample holds ax, bx, cx, dx, si, di, bp, sp, ip and r8 to r15, in that order. */
const struct architecture architecture_x86_64 = {
        .machine = EM_X86_64,
        .word_size = 8,
        .register_count = 17,
        .sp = 7,
        .fp = 6,
        .pc = 16,
        .callee_saved = BIT(3) | BIT(6) | BIT(12) | BIT(13) | BIT(14) | BIT(15),
        .shapes = &x86_shapes,
        .perf_index = {0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8},
        .signal_slot = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16},
};

const struct architecture architecture_i386 = {
        .machine = EM_386,
        .word_size = 4,
        .register_count = 9,
        .sp = 4,
        .fp = 5,
        .pc = 8,
        .callee_saved = BIT(3) | BIT(5) | BIT(6) | BIT(7),
        .shapes = &x86_shapes,
        .perf_index = {0, 2, 3, 1, 7, 6, 4, 5, 8},
        .signal_slot = {11, 10, 9, 8, 7, 6, 5, 4, 14},
};

const struct architecture architecture_aarch64 = {
        .machine = EM_AARCH64,
        .word_size = 8,
        .register_count = 33,
        .sp = 31,
        .fp = 29,
        .pc = 32,
        .link = 30,
        .signs_returns = true,
        .callee_saved = BITS(19, 29),
        .shapes = &aarch64_shapes,
        .perf_index = AARCH64_IN_ORDER,
        .signal_slot = AARCH64_IN_ORDER,
};

/* Of a 32-bit Arm program, only the place of a sample is read. */
#ifdef __aarch64__
const struct architecture *const architecture_native = &architecture_aarch64;
static const struct architecture *const narrow = NULL;
static const uint64_t perf_mask = BITS(0, 32);
#else
const struct architecture *const architecture_native = &architecture_x86_64;
static const struct architecture *const narrow = &architecture_i386;
static const uint64_t perf_mask = BITS(0, 8) | BITS(16, 23);
#endif

const struct architecture *architecture_of(uint16_t machine)
{
	if (machine == architecture_native->machine)
		return architecture_native;
	return narrow && machine == narrow->machine ? narrow : NULL;
}

uint64_t architecture_perf_mask(void)
{
	return perf_mask;
}

struct registers registers_from_perf(uint64_t abi, const uint64_t *values)
{
	bool is_narrow = abi == PERF_SAMPLE_REGS_ABI_32;
	const struct architecture *architecture =
	        is_narrow && narrow ? narrow : architecture_native;
	struct registers registers = {.architecture = architecture,
	                              .known = BITS(0, architecture->register_count - 1)};
	uint64_t word_mask = word_truncate(architecture, UINT64_MAX);
	for (unsigned i = 0; i < architecture->register_count; i++)
		registers.values[i] = values[architecture->perf_index[i]] & word_mask;
	if (is_narrow && !narrow)
		registers.known = BIT(architecture->sp) | BIT(architecture->pc);
	return registers;
}
