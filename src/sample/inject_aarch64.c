/* A stub here could not put a thread back as it was: every jump to a saved address needs a register
 * to hold it. So ptop places no code. */
#include "ptop/sample/inject.h"

#ifdef __aarch64__
#include "ptop/image/aarch64.h"

#define NUMBER_REGISTER 8
#define RETURN 0xd65f03c0

const char *const inject_refusal = "on AArch64, ptop cannot make timers inside a program";

uint64_t inject_data_addr(const struct stopped *saved, size_t data_size)
{
	return saved->user.sp - data_size;
}

bool inject_call(struct thread *thread, struct remote_call *call, bool *still_stopped)
{
	(void)thread, (void)call, (void)still_stopped;
	return false;
}

bool inject_addition(struct thread *thread, const struct stopped *saved,
                     const struct remote_call *call)
{
	(void)thread, (void)saved, (void)call;
	return false;
}

/* The address of `svc 0; ret`, which the dynamic linker and any static program have; or 0. */
static uint64_t find_bare_call(const struct memory_map *map)
{
	ARRAY_EACH (mapping, map->mappings) {
		AUTO_ELF Elf *elf = elf_file_open(mapping->image->descriptor);
		struct bytes code = elf_file_bytes_at(elf, mapping->start - mapping->bias);
		code.size = MIN(code.size, mapping->end - mapping->start);
		for (size_t at = 0; at < code.size; at += AARCH64_INSTRUCTION_SIZE)
			if (bytes_number(code, at, 8) == ((uint64_t)RETURN << 32 | AARCH64_SVC))
				return mapping->start + at;
	}
	return 0;
}

/* A new program has no registers worth keeping, so code that is already there will do. */
bool inject_first_call(struct thread *thread, const struct stopped *fresh,
                       const struct remote_call *call)
{
	struct stopped calling = *fresh;
	uint64_t code_addr = find_bare_call(&thread->process->map);
	for (unsigned i = 0; i < LENGTH(call->arguments); i++)
		stopped_set(&calling, i, call->arguments[i]);
	stopped_set(&calling, NUMBER_REGISTER, (uint64_t)call->number);
	stopped_set(&calling, fresh->architecture->link, fresh->user.pc);
	stopped_set(&calling, fresh->architecture->pc, code_addr);
	return code_addr && stopped_write(&calling);
}
#endif
