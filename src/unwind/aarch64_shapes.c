#include "ptop/image/aarch64.h"
#include "ptop/unwind/code_shapes.h"

#define SIZE AARCH64_INSTRUCTION_SIZE
#define LOAD_CALL_NUMBER(number) (0xd2800008 | (number) << 5) /* mov x8, NUMBER */
#define CALL_CLONE 220
#define CALL_RT_SIGRETURN 139
/* A siginfo_t, the head of a ucontext_t and the fault address come before x0. */
#define SIGNAL_REGISTERS_OFFSET (128 + 176 + 8)

static struct effect effect_at(Elf *elf, uint64_t elf_addr)
{
	struct cursor code = cursor_at(elf_file_bytes_at(elf, elf_addr), 0);
	struct effect effect;
	return elf_addr % SIZE == 0 && aarch64_effect_read(&code, 8, &effect)
	               ? effect
	               : (struct effect){.kind = EFFECT_NONE};
}

static bool follows_call(Elf *elf, uint64_t return_elf_addr, uint64_t *callee_elf_addr)
{
	struct effect effect = effect_at(elf, return_elf_addr - SIZE);
	*callee_elf_addr =
	        effect.kind == EFFECT_CALL ? return_elf_addr + (uint64_t)effect.amount : 0;
	return effect.kind == EFFECT_CALL || effect.kind == EFFECT_INDIRECT_CALL;
}

static bool follows_frame_setup(struct rules *rules, const struct architecture *architecture,
                                uint64_t elf_addr, int64_t *depth)
{
	(void)architecture;
	struct effect effect = effect_at(rules_elf(rules), elf_addr - SIZE);
	*depth = effect.amount;
	return effect.kind == EFFECT_SET_FP;
}

/* Whether the address lies within `span` bytes from the start of a given system call. */
static bool is_near_call(Elf *elf, uint64_t elf_addr, unsigned number, unsigned span)
{
	uint64_t wanted = (uint64_t)AARCH64_SVC << 32 | LOAD_CALL_NUMBER(number);
	for (unsigned back = 0; back < span; back += SIZE)
		if (bytes_number(elf_file_bytes_at(elf, elf_addr - back), 0, 2 * SIZE) == wanted)
			return true;
	return false;
}

static uint64_t signal_context(Elf *elf, unsigned word_size, uint64_t elf_addr)
{
	(void)word_size;
	return is_near_call(elf, elf_addr, CALL_RT_SIGRETURN, 2 * SIZE) ? SIGNAL_REGISTERS_OFFSET
	                                                                : 0;
}

/* An indirect call, whose result goes straight to exit or pthread_exit. */
static bool starts_thread(Elf *elf, uint64_t return_elf_addr)
{
	return effect_at(elf, return_elf_addr - SIZE).kind == EFFECT_INDIRECT_CALL &&
	       effect_at(elf, return_elf_addr).kind == EFFECT_CALL;
}

static bool follows_clone(Elf *elf, uint64_t elf_addr)
{
	return is_near_call(elf, elf_addr - 2 * SIZE, CALL_CLONE, SIZE);
}

const struct code_shapes aarch64_shapes = {
        .read_effect = aarch64_effect_read,
        .follows_call = follows_call,
        .follows_frame_setup = follows_frame_setup,
        .signal_context = signal_context,
        .starts_thread = starts_thread,
        .follows_clone = follows_clone,
};
