#include "ptop/sample/stopped.h"

#ifdef __x86_64__
#include "ptop/sample/inject.h"

#include <sys/ptrace.h>

#define COMPAT_CODE_SEGMENT 0x23
#define RESULT_REGISTER 0
#define USER(name) offsetof(struct user_regs_struct, name)

static size_t offset_of(const struct stopped *stopped, unsigned number)
{
	static const uint8_t wide[] = {USER(rax), USER(rdx), USER(rcx), USER(rbx), USER(rsi),
	                               USER(rdi), USER(rbp), USER(rsp), USER(r8),  USER(r9),
	                               USER(r10), USER(r11), USER(r12), USER(r13), USER(r14),
	                               USER(r15), USER(rip)};
	static const uint8_t narrow[] = {USER(rax), USER(rcx), USER(rdx), USER(rbx), USER(rsp),
	                                 USER(rbp), USER(rsi), USER(rdi), USER(rip)};
	return stopped->architecture == &architecture_i386 ? narrow[number] : wide[number];
}

bool stopped_read(pid_t tid, struct stopped *stopped)
{
	struct user_regs_struct user;
	if (ptrace(PTRACE_GETREGS, tid, NULL, &user) < 0)
		return false;

	bool narrow = user.cs == COMPAT_CODE_SEGMENT;
	*stopped = (struct stopped){
	        .tid = tid,
	        .architecture = narrow ? &architecture_i386 : &architecture_x86_64,
	        .user = user,
	        .number = (int32_t)user.orig_rax,
	        .result = narrow ? (int32_t)user.rax : (int64_t)user.rax,
	        .arguments = {user.rdi, user.rsi, user.rdx, user.r10, user.r8, user.r9},
	};
	if (stopped->number >= 0)
		stopped->phase = is_restart_code(stopped->result) ? CALL_RESTARTING : CALL_ENDED;
	return true;
}

struct registers stopped_registers(const struct stopped *stopped)
{
	struct registers registers = {.architecture = stopped->architecture};
	for (unsigned i = 0; i < stopped->architecture->register_count; i++) {
		uint64_t value;
		memcpy(&value, (const char *)&stopped->user + offset_of(stopped, i), sizeof value);
		registers_set(&registers, i, value);
	}
	return registers;
}

void stopped_set(struct stopped *stopped, unsigned number, uint64_t value)
{
	memcpy((char *)&stopped->user + offset_of(stopped, number), &value, sizeof value);
}

bool stopped_write(const struct stopped *stopped)
{
	return ptrace(PTRACE_SETREGS, stopped->tid, NULL, &stopped->user) == 0;
}

bool stopped_repeat_call(const struct stopped *stopped)
{
	/* With this result the kernel repeats the call, unless a signal handler is to run. */
	struct stopped again = *stopped;
	stopped_set(&again, RESULT_REGISTER, (uint64_t)-KERNEL_ERESTARTNOHAND);
	return stopped_write(&again);
}
#endif
