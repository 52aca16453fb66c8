/* Before a tracer sees a stop, the kernel forgets that the thread was in a system call, and rewinds
 * one that it will restart. So the phase is read from the code around pc. */
#include "ptop/sample/stopped.h"

#ifdef __aarch64__
#include "ptop/base/file.h"
#include "ptop/image/aarch64.h"
#include "ptop/target/memory.h"
#include "ptop/target/procfs.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define NUMBER_REGISTER 8
#define NO_CALL (-1)
#define EPOLL_MASK_ARGUMENT 4
#define SAVED_SP_DEPTH 4144 /* below sp, in a signal frame of the usual size; pc comes next */
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
/* A handler of these interrupts no call, unless the signal is sent on purpose. */
#define FAULTS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE))

static bool set_call_number(pid_t tid, int number)
{
	return ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL,
	              &(struct iovec){&number, sizeof number}) == 0;
}

/* The result has overwritten it, but the kernel has a copy, which /proc shows while the thread has
 * a call number. Should ptop die here, that number is never acted on: x0 holds no restart code. */
static bool read_first_argument(const struct stopped *stopped, uint64_t *argument)
{
	struct task_call call = {0};
	bool is_read = set_call_number(stopped->tid, (int)stopped->number) &&
	               procfs_call(stopped->tid, stopped->tid, &call) && !call.running &&
	               call.number == stopped->number;
	*argument = call.arguments[0];
	return set_call_number(stopped->tid, NO_CALL) && is_read;
}

static void read_call(struct stopped *stopped)
{
	uint32_t code[2] = {0};
	target_memory_read(stopped->tid, stopped->user.pc - sizeof *code, code, sizeof code);
	if (code[1] == AARCH64_SVC)
		stopped->phase = CALL_RESTARTING;
	if (code[1] == AARCH64_SVC || code[0] != AARCH64_SVC)
		return;

	stopped->number = (int32_t)stopped->user.regs[NUMBER_REGISTER];
	stopped->result = (int64_t)stopped->user.regs[0];
	memcpy(stopped->arguments, stopped->user.regs, sizeof stopped->arguments);
	if (read_first_argument(stopped, &stopped->arguments[0]))
		stopped->phase = CALL_ENDED;
}

bool stopped_read(pid_t tid, struct stopped *stopped)
{
	*stopped = (struct stopped){.tid = tid, .architecture = &architecture_aarch64};
	struct iovec place = {&stopped->user, sizeof stopped->user};
	if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &place) < 0 ||
	    place.iov_len < sizeof stopped->user) /* a 32-bit program has fewer */
		return false;
	read_call(stopped);
	return true;
}

/* x0 to x30, sp and pc lie in the order of their DWARF numbers. */
struct registers stopped_registers(const struct stopped *stopped)
{
	struct registers registers = {.architecture = stopped->architecture,
	                              .known = REGISTER_BIT(MAX_REGISTERS) - 1};
	memcpy(registers.values, &stopped->user, sizeof registers.values);
	return registers;
}

void stopped_set(struct stopped *stopped, unsigned number, uint64_t value)
{
	memcpy((char *)&stopped->user + number * sizeof value, &value, sizeof value);
}

bool stopped_write(const struct stopped *stopped)
{
	struct user_regs_struct user = stopped->user;
	return ptrace(PTRACE_SETREGSET, stopped->tid, NT_PRSTATUS,
	              &(struct iovec){&user, sizeof user}) == 0;
}

static bool has_handlers(pid_t tid)
{
	AUTO_FREE char *status = file_read_text("/proc/%d/status", tid);
	return !status || procfs_number(status, "SigCgt", 16) & ~FAULTS;
}

static bool lies_above_signal_frame(const struct stopped *stopped)
{
	uint64_t saved[2] = {0};
	target_memory_read(stopped->tid, stopped->user.sp - SAVED_SP_DEPTH, saved, sizeof saved);
	return saved[0] == stopped->user.sp && saved[1] == stopped->user.pc;
}

static bool first_argument_names(const struct stopped *stopped, const char *wanted)
{
	AUTO_FREE char *path =
	        string_format("/proc/%d/fd/%d", stopped->tid, (int)stopped->arguments[0]);
	char name[32] = "";
	return readlink(path, name, sizeof name - 1) > 0 && strcmp(name, wanted) == 0;
}

/* A thread that is just back from a signal handler looks the same as one whose call the stop has
 * ended, and its "first argument" is whatever the handler left in x0. Where there are handlers,
 * only calls are repeated whose argument can be checked, and for which a signal that came during
 * the call might as well have come before it. */
static bool is_safe_to_repeat(const struct stopped *stopped)
{
	if (!has_handlers(stopped->tid))
		return true;
	if (lies_above_signal_frame(stopped))
		return false;
	if (stopped->number == SYS_epoll_pwait || stopped->number == SYS_epoll_pwait2)
		return !stopped->arguments[EPOLL_MASK_ARGUMENT] &&
		       first_argument_names(stopped, "anon_inode:[eventpoll]");
	return stopped->number == SYS_read && (first_argument_names(stopped, "/dev/zero") ||
	                                       first_argument_names(stopped, "/dev/urandom"));
}

bool stopped_repeat_call(const struct stopped *stopped)
{
	struct stopped again = *stopped;
	stopped_set(&again, 0, stopped->arguments[0]);
	stopped_set(&again, stopped->architecture->pc, stopped->user.pc - AARCH64_INSTRUCTION_SIZE);
	return is_safe_to_repeat(stopped) && stopped_write(&again);
}
#endif
