#include "ptop/sample/inject.h"

#include "ptop/target/memory.h"

#include <elf.h>
#include <sys/syscall.h>

static uint64_t read_word(pid_t tid, uint64_t runtime_addr)
{
	uint64_t word = 0;
	target_memory_read(tid, runtime_addr, &word, sizeof word);
	return word;
}

/* A new program's stack holds its argument count, arguments, environment and auxiliary vector. */
bool inject_repeat_exec(struct thread *thread)
{
	pid_t tid = thread->tid;
	struct stopped fresh;
	if (!stopped_read(tid, &fresh))
		return false;

	uint64_t sp = stopped_registers(&fresh).values[fresh.architecture->sp];
	uint64_t arguments = sp + 8, environment = arguments + 8 * (read_word(tid, sp) + 1);
	uint64_t entry = environment;
	while (read_word(tid, entry))
		entry += 8;
	for (entry += 8; read_word(tid, entry) != AT_EXECFN; entry += 16)
		if (read_word(tid, entry) == AT_NULL)
			return false;
	struct remote_call exec = {
	        .number = SYS_execve,
	        .arguments = {read_word(tid, entry + 8), arguments, environment}};
	return inject_first_call(thread, &fresh, &exec);
}
