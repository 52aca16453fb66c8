#include "ptop/unwind/code_shapes.h"

#include "ptop/image/cursor.h"

#include <sys/ucontext.h>

#define LONGEST_CALL 7
#define PROLOGUE_REACH 160
#define FUNCTION_REACH (256 * KIB)

/* The length of an FF /2 instruction, from its ModRM and SIB bytes. */
static unsigned indirect_call_length(uint8_t modrm, uint8_t sib)
{
	unsigned mode = modrm >> 6, base = modrm & 7;
	if (mode == 3)
		return 2;
	bool absolute = mode == 0 && (base == 5 || (base == 4 && (sib & 7) == 5));
	return 2U + (base == 4) + (mode == 1) + (mode == 2 || absolute ? 4 : 0);
}

bool code_follows_call(Elf *elf, uint64_t return_elf_addr, uint64_t *callee_elf_addr)
{
	*callee_elf_addr = 0;
	struct bytes code = elf_file_bytes_at(elf, return_elf_addr - LONGEST_CALL);
	if (code.size <= LONGEST_CALL)
		return false;

	const uint8_t *end = code.start + LONGEST_CALL;
	if (end[-5] == 0xe8) {
		uint64_t callee = return_elf_addr +
		                  (uint64_t)(int32_t)bytes_number(code, LONGEST_CALL - 4, 4);
		if (elf_file_bytes_at(elf, callee).size) {
			*callee_elf_addr = callee;
			return true;
		}
	}
	for (unsigned length = 2; length <= LONGEST_CALL; length++) {
		const uint8_t *call = end - length;
		if (call[0] == 0xff && (call[1] & 0x38) == 0x10 &&
		    indirect_call_length(call[1], call[2]) == length)
			return true;
	}
	return false;
}

static bool starts_with(struct bytes code, const char *pattern, size_t size)
{
	return code.size >= size && memcmp(code.start, pattern, size) == 0;
}

bool code_returns_from_signal(Elf *elf, const struct architecture *architecture, uint64_t elf_addr)
{
	static const char rt_sigreturn[] =
	        "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"; /* mov $15,%rax; syscall */
	return architecture == &architecture_x86_64 &&
	       starts_with(elf_file_bytes_at(elf, elf_addr), rt_sigreturn, sizeof rt_sigreturn - 1);
}

uint64_t code_signal_context_offset(unsigned number)
{
	static const uint8_t slots[MAX_REGISTERS] = {
	        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
	        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
	return offsetof(ucontext_t, uc_mcontext.gregs) + slots[number] * sizeof(greg_t);
}

bool code_starts_thread(Elf *elf, uint64_t elf_addr)
{
	static const char musl_child[] = "\x0f\x05\x85\xc0\x75"; /* syscall; test %eax,%eax; jnz */
	static const char clear_fp[] = "\x31\xed";               /* xor %ebp,%ebp */
	const size_t reach = 16;
	struct bytes code = elf_file_bytes_at(elf, elf_addr - reach);
	return code.size >= reach && memmem(code.start, reach, musl_child, sizeof musl_child - 1) &&
	       memmem(code.start, reach, clear_fp, sizeof clear_fp - 1);
}

/* The immediate of the first `sub $N, %sp` in the code, or 0. */
static uint64_t first_reservation(struct bytes code, bool wide)
{
	for (size_t i = 1; i + 6 <= code.size; i++) {
		const uint8_t *at = code.start + i;
		if (wide && at[-1] != 0x48)
			continue;
		if (at[0] == 0x83 && at[1] == 0xc4 && at[2] == 0x80) /* add $-128, %sp */
			return 128;
		if ((at[0] == 0x83 || at[0] == 0x81) && at[1] == 0xec)
			return bytes_number(code, i + 2, at[0] == 0x83 ? 1 : 4);
	}
	return 0;
}

static uint64_t pushed_below_fp(const struct rule *rule, unsigned word_size)
{
	int deepest = 0;
	for (unsigned i = 0; i < rule->saved_count; i++)
		deepest = MAX(deepest, -rule->saved[i].cfa_offset - 2 * (int)word_size);
	return (uint64_t)deepest;
}

/* The address just after the function's `mov %sp, %fp`, or 0. The tables tell it from bytes that
 * only look the same: it is where the frame's base moves from sp to fp. */
static uint64_t find_frame_setup(struct rules *rules, const struct architecture *architecture,
                                 uint64_t elf_addr)
{
	for (uint64_t after = elf_addr; elf_addr - after < FUNCTION_REACH; after--) {
		struct bytes code = elf_file_bytes_at(rules_elf(rules), after - 2);
		if (!code.size)
			return 0;
		if (starts_with(code, "\x89\xe5", 2) &&
		    rules_find(rules, architecture, after - 1)->cfa_register == architecture->sp &&
		    rules_find(rules, architecture, after)->cfa_register == architecture->fp)
			return after;
	}
	return 0;
}

/* The function starts at or just before its `push %fp`, where nothing is on the stack yet. */
static uint64_t find_entry(struct rules *rules, const struct architecture *architecture,
                           uint64_t setup_elf_addr)
{
	uint64_t push = setup_elf_addr - 2;
	while (setup_elf_addr - push < 64 &&
	       rules_find(rules, architecture, push)->cfa_offset != (int)architecture->word_size)
		push--;
	return starts_with(elf_file_bytes_at(rules_elf(rules), push - 4), "\xf3\x0f\x1e", 3)
	               ? push - 4
	               : push;
}

bool code_find_prologue(struct rules *rules, const struct architecture *architecture,
                        uint64_t elf_addr, struct prologue *prologue)
{
	uint64_t setup = find_frame_setup(rules, architecture, elf_addr);
	if (!setup)
		return false;

	struct bytes code = elf_file_bytes_at(rules_elf(rules), setup - 1);
	code.size = MIN(code.size, MIN(elf_addr - setup + 6, PROLOGUE_REACH));
	*prologue = (struct prologue){
	        .function_elf_addr = find_entry(rules, architecture, setup),
	        .frame_size = pushed_below_fp(rules_find(rules, architecture, elf_addr),
	                                      architecture->word_size) +
	                      first_reservation(code, architecture->word_size == 8),
	        .slack = 64 * KIB,
	};
	return true;
}
