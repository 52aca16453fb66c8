#include "ptop/unwind/code_shapes.h"

#define LONGEST_CALL 7

/* The length of an FF /2 instruction, from its ModRM and SIB bytes. */
static unsigned indirect_call_length(uint8_t modrm, uint8_t sib)
{
	unsigned mode = modrm >> 6, base = modrm & 7;
	if (mode == 3)
		return 2;
	bool absolute = mode == 0 && (base == 5 || (base == 4 && (sib & 7) == 5));
	return 2U + (base == 4) + (mode == 1) + (mode == 2 || absolute ? 4 : 0);
}

static bool follows_call(Elf *elf, uint64_t return_elf_addr, uint64_t *callee_elf_addr)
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

/* The tables tell a `mov %sp, %fp` from bytes that only look the same: it is where the frame's base
 * moves to fp. */
static bool follows_frame_setup(struct rules *rules, const struct architecture *architecture,
                                uint64_t elf_addr, int64_t *depth)
{
	*depth = 0;
	return bytes_number(elf_file_bytes_at(rules_elf(rules), elf_addr - 2), 0, 2) == 0xe589 &&
	       rules_find(rules, architecture, elf_addr)->cfa_register == architecture->fp;
}

static uint64_t signal_context(Elf *elf, unsigned word_size, uint64_t elf_addr)
{
	static const struct {
		uint8_t word_size, context_offset, size;
		const char *code; /* loads the number of sigreturn or rt_sigreturn, and calls it */
	} returns[] = {
	        {8, 40, 9, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"},
	        {4, 4, 8, "\x58\xb8\x77\0\0\0\xcd\x80"},
	        {4, 160, 7, "\xb8\xad\0\0\0\xcd\x80"},
	};
	struct bytes code = elf_file_bytes_at(elf, elf_addr);
	for (size_t i = 0; i < LENGTH(returns); i++)
		if (returns[i].word_size == word_size &&
		    bytes_start_with(code, returns[i].code, returns[i].size))
			return returns[i].context_offset;
	return 0;
}

static bool starts_thread(Elf *elf, uint64_t return_elf_addr)
{
	/* An indirect call, whose result goes straight to exit or pthread_exit. */
	struct bytes code = elf_file_bytes_at(elf, return_elf_addr);
	uint64_t callee;
	return (bytes_start_with(code, "\x89\xc7\xe8", 3) ||
	        bytes_start_with(code, "\x48\x89\xc7\xe8", 4)) &&
	       follows_call(elf, return_elf_addr, &callee) && !callee;
}

static bool follows_clone(Elf *elf, uint64_t elf_addr)
{
	/* glibc's syscall; test %rax,%rax; jl error; jz child; ret */
	static const char before[] = "\x0f\x05\x48\x85\xc0\x7c", after[] = "\x74\x01\xc3";
	const size_t span = sizeof before + sizeof after - 1;
	for (uint64_t start = elf_addr; elf_addr - start < span; start--)
		if (bytes_start_with(elf_file_bytes_at(elf, start), before, sizeof before - 1))
			return bytes_start_with(elf_file_bytes_at(elf, start + sizeof before),
			                        after, sizeof after - 1);
	return false;
}

const struct code_shapes x86_shapes = {
        .read_effect = x86_effect_read,
        .follows_call = follows_call,
        .follows_frame_setup = follows_frame_setup,
        .signal_context = signal_context,
        .starts_thread = starts_thread,
        .follows_clone = follows_clone,
};
