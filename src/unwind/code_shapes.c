#include "ptop/unwind/code_shapes.h"

#include "ptop/image/cursor.h"

#include <sys/ucontext.h>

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

uint64_t code_signal_context(Elf *elf, const struct architecture *architecture, uint64_t elf_addr)
{
	static const struct {
		uint16_t machine;
		uint8_t context_offset, size;
		const char *code; /* loads the number of sigreturn or rt_sigreturn, and calls it */
	} returns[] = {
	        {EM_X86_64, offsetof(ucontext_t, uc_mcontext), 9, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"},
	        {EM_386, 4, 8, "\x58\xb8\x77\0\0\0\xcd\x80"},
	        {EM_386, 160, 7, "\xb8\xad\0\0\0\xcd\x80"},
	};
	struct bytes code = elf_file_bytes_at(elf, elf_addr);
	for (size_t i = 0; i < LENGTH(returns); i++)
		if (returns[i].machine == architecture->machine &&
		    starts_with(code, returns[i].code, returns[i].size))
			return returns[i].context_offset;
	return 0;
}

bool code_starts_thread(Elf *elf, uint64_t return_elf_addr)
{
	/* An indirect call, whose result goes straight to exit or pthread_exit. */
	struct bytes code = elf_file_bytes_at(elf, return_elf_addr);
	uint64_t callee;
	return (starts_with(code, "\x89\xc7\xe8", 3) || starts_with(code, "\x48\x89\xc7\xe8", 4)) &&
	       code_follows_call(elf, return_elf_addr, &callee) && !callee;
}

bool code_follows_clone(Elf *elf, uint64_t elf_addr)
{
	/* syscall; test %rax,%rax; jl error; jz child; ret */
	static const char before[] = "\x0f\x05\x48\x85\xc0\x7c", after[] = "\x74\x01\xc3";
	const size_t span = sizeof before + sizeof after - 1;
	for (uint64_t start = elf_addr; elf_addr - start < span; start--)
		if (starts_with(elf_file_bytes_at(elf, start), before, sizeof before - 1))
			return starts_with(elf_file_bytes_at(elf, start + sizeof before), after,
			                   sizeof after - 1);
	return false;
}
