#include "ptop/unwind/architecture.h"

#include <asm/perf_regs.h>
#include <elf.h>
#include <linux/perf_event.h>

/* A sample holds the registers of the mask, in order; those between IP and R8 are left out. */
#define LEFT_OUT (PERF_REG_X86_R8 - PERF_REG_X86_IP - 1)
#define PERF(name) (PERF_REG_X86_##name - (PERF_REG_X86_##name > PERF_REG_X86_IP) * LEFT_OUT)
#define BIT(number) (1U << (number))

const struct architecture architecture_x86_64 = {
        .machine = EM_X86_64,
        .word_size = 8,
        .register_count = 17,
        .sp = 7,
        .fp = 6,
        .pc = 16,
        .callee_saved = BIT(3) | BIT(6) | BIT(12) | BIT(13) | BIT(14) | BIT(15),
        .perf_index = {PERF(AX), PERF(DX), PERF(CX), PERF(BX), PERF(SI), PERF(DI), PERF(BP),
                       PERF(SP), PERF(R8), PERF(R9), PERF(R10), PERF(R11), PERF(R12), PERF(R13),
                       PERF(R14), PERF(R15), PERF(IP)},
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
        .perf_index = {PERF(AX), PERF(CX), PERF(DX), PERF(BX), PERF(SP), PERF(BP), PERF(SI),
                       PERF(DI), PERF(IP)},
        .signal_slot = {11, 10, 9, 8, 7, 6, 5, 4, 14},
};

uint64_t architecture_perf_mask(void)
{
	return (BIT(PERF_REG_X86_IP + 1) - 1) | (BIT(PERF_REG_X86_R15 + 1) - BIT(PERF_REG_X86_R8));
}

struct registers registers_from_perf(uint64_t abi, const uint64_t *values)
{
	struct registers registers = {
	        .architecture =
	                abi == PERF_SAMPLE_REGS_ABI_32 ? &architecture_i386 : &architecture_x86_64,
	};
	for (unsigned i = 0; i < registers.architecture->register_count; i++)
		registers_set(&registers, i, values[registers.architecture->perf_index[i]]);
	return registers;
}
