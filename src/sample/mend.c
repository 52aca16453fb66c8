#include "ptop/sample/mend.h"

#include "ptop/base/file.h"
#include "ptop/sample/caution.h"
#include "ptop/sample/inject.h"
#include "ptop/target/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#define LARGEST_TRANSFER 0x7ffff000 /* Linux moves no more in one call */
#define MEMORY_DEVICES 1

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

bool mend_could_shorten(const struct task_call *call)
{
	switch (call->number) {
	case SYS_write:
	case SYS_sendto:
		return call->arguments[2] > LARGE_TRANSFER;
	case SYS_recvfrom:
		return call->arguments[3] & MSG_WAITALL;
	case SYS_recvmsg:
		return call->arguments[2] & MSG_WAITALL;
	case SYS_writev:
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_sendfile:
	case SYS_splice:
	case SYS_vmsplice:
	case SYS_copy_file_range:
		return true;
	default:
		return false;
	}
}

/* /dev/zero and /dev/urandom, which can simply be read again. */
static bool is_endless_device(pid_t tid, uint64_t descriptor)
{
	AUTO_FREE char *path = string_format("/proc/%d/fd/%d", tid, (int)descriptor);
	struct stat status;
	return stat(path, &status) == 0 && S_ISCHR(status.st_mode) &&
	       major(status.st_rdev) == MEMORY_DEVICES && minor(status.st_rdev) >= 5 &&
	       minor(status.st_rdev) <= 9;
}

/* On any other descriptor, a short count is nothing unusual. */
static bool blocks(pid_t tid, uint64_t descriptor)
{
	char info[256];
	return file_read_line(info, sizeof info, "/proc/%d/fdinfo/%d", tid, (int)descriptor) &&
	       !(procfs_number(info, "flags", 8) & O_NONBLOCK);
}

static uint64_t vector_size(pid_t tid, uint64_t vector_addr, uint64_t count)
{
	struct iovec pieces[IOV_MAX];
	size_t size =
	        target_memory_read(tid, vector_addr, pieces, MIN(count, IOV_MAX) * sizeof *pieces);
	uint64_t sum = 0;
	for (size_t i = 0; i < size / sizeof *pieces; i++)
		sum += pieces[i].iov_len;
	return sum;
}

/* How much a blocking call was asked to move, where anything less means that it was cut short. */
static uint64_t promised_size(pid_t tid, const struct user_regs_struct *call)
{
	struct msghdr message = {0};
	switch (call->orig_rax) {
	case SYS_write:
		return call->rdx;
	case SYS_sendto:
		return call->r10 & MSG_DONTWAIT ? 0 : call->rdx;
	case SYS_recvfrom:
		return (call->r10 & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL
		               ? call->rdx
		               : 0;
	case SYS_writev:
		return vector_size(tid, call->rsi, call->rdx);
	case SYS_sendmsg:
		target_memory_read(tid, call->rsi, &message, sizeof message);
		return call->rdx & MSG_DONTWAIT
		               ? 0
		               : vector_size(tid, (uint64_t)message.msg_iov, message.msg_iovlen);
	case SYS_sendfile:
		return call->r10;
	default:
		return 0;
	}
}

static enum mend_result restart(pid_t tid, struct user_regs_struct registers)
{
	/* With this result the kernel repeats the call, unless a signal handler is to run. */
	registers.rax = (uint64_t)-KERNEL_ERESTARTNOHAND;
	ptrace(PTRACE_SETREGS, tid, NULL, &registers);
	return MEND_RESTARTED;
}

static enum mend_result mend_transfer(struct thread *thread, const struct user_regs_struct *call,
                                      bool may_write)
{
	pid_t tid = thread->tid;
	uint64_t done = call->rax, number = call->orig_rax;
	bool short_random = number == SYS_getrandom && done < MIN(call->rsi, LARGEST_TRANSFER);
	if (short_random || (number == SYS_read && done < MIN(call->rdx, LARGEST_TRANSFER) &&
	                     is_endless_device(tid, call->rdi))) {
		restart(tid, *call);
		return MEND_REPEATED;
	}
	if (done >= MIN(promised_size(tid, call), LARGEST_TRANSFER) || !blocks(tid, call->rdi))
		return MEND_NOT_NEEDED;
	if (may_write && (number == SYS_write || number == SYS_sendto || number == SYS_recvfrom))
		inject_finish_transfer(thread, call);
	return MEND_SHORTENED;
}

enum mend_result mend_call(struct thread *thread, const struct user_regs_struct *registers,
                           bool may_write)
{
	bool narrow = registers_from_ptrace(registers).architecture == &architecture_i386;
	int64_t result = narrow ? (int32_t)registers->rax : (int64_t)registers->rax;
	if ((int32_t)registers->orig_rax < 0)
		return MEND_NOT_NEEDED;
	if (result == -EINTR && is_restartable(registers))
		return restart(thread->tid, *registers);
	if (is_restart_code(result))
		return MEND_RESTARTED;
	return result > 0 && !narrow ? mend_transfer(thread, registers, may_write)
	                             : MEND_NOT_NEEDED;
}
