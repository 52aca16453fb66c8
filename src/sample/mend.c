#include "ptop/sample/mend.h"

#include "ptop/sample/inject.h"
#include "ptop/sample/transfer.h"
#include "ptop/unwind/architecture.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* Calls that a stop makes fail with EINTR having done nothing: signal(7), and the I/O rings. */
static const int16_t restartable_x86_64[] = {
        SYS_epoll_wait, SYS_epoll_pwait,  SYS_epoll_pwait2,   SYS_rt_sigtimedwait, SYS_semop,
        SYS_semtimedop, SYS_io_getevents, SYS_io_uring_enter, SYS_accept,          SYS_accept4,
        SYS_connect,    SYS_read,         SYS_readv,          SYS_recvfrom,        SYS_recvmsg,
        SYS_recvmmsg,   SYS_write,        SYS_writev,         SYS_sendto,          SYS_sendmsg,
        SYS_sendmmsg,   SYS_sendfile,     SYS_splice,
};
/* The same calls by their i386 numbers, with socketcall and ipc. */
static const int16_t restartable_i386[] = {256, 319, 441, 177, 421, 420, 247, 426, 364,
                                           362, 3,   145, 371, 372, 337, 417, 4,   146,
                                           369, 370, 345, 187, 239, 313, 102, 117};

static bool is_restartable(const struct user_regs_struct *registers)
{
	bool narrow = registers_from_ptrace(registers).architecture == &architecture_i386;
	const int16_t *calls = narrow ? restartable_i386 : restartable_x86_64;
	size_t count = narrow ? LENGTH(restartable_i386) : LENGTH(restartable_x86_64);
	for (size_t i = 0; i < count; i++)
		if (calls[i] == (int64_t)registers->orig_rax)
			return true;
	return false;
}

static enum mend_result restart(pid_t tid, struct user_regs_struct registers)
{
	/* With this result the kernel repeats the call, unless a signal handler is to run. */
	registers.rax = (uint64_t)-KERNEL_ERESTARTNOHAND;
	ptrace(PTRACE_SETREGS, tid, NULL, &registers);
	return MEND_RESTARTED;
}

enum mend_result mend_call(pid_t tid, const struct user_regs_struct *registers)
{
	bool narrow = registers_from_ptrace(registers).architecture == &architecture_i386;
	int64_t result = narrow ? (int32_t)registers->rax : (int64_t)registers->rax;
	if ((int32_t)registers->orig_rax < 0)
		return MEND_NOT_NEEDED;
	if (result == -EINTR && is_restartable(registers))
		return restart(tid, *registers);
	if (is_restart_code(result))
		return MEND_RESTARTED;
	if (result <= 0 || narrow)
		return MEND_NOT_NEEDED;
	if (transfer_can_be_repeated(tid, registers)) {
		restart(tid, *registers);
		return MEND_REPEATED;
	}
	return transfer_was_shortened(tid, registers) ? MEND_SHORTENED : MEND_NOT_NEEDED;
}
