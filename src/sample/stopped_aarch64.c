/* Before a tracer sees a stop, the kernel forgets that the thread was in a system call, and rewinds
 * one that it will restart. So the phase is read from the code around pc. */
#include "ptop/sample/stopped.h"

#ifdef __aarch64__
#include "ptop/base/memory.h"
#include "ptop/image/aarch64.h"
#include "ptop/sample/first_argument.h"
#include "ptop/target/memory.h"

#include <dirent.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define NUMBER_REGISTER 8
#define CODE_REACH (2 * KIB)
#define SAVED_SP_DEPTH 4144 /* below sp, in a signal frame of the usual size; pc comes next */

static bool find_in_register(const struct stopped *stopped, uint64_t *argument)
{
	uint8_t code[2 * CODE_REACH];
	size_t size =
	        target_memory_read(stopped->tid, stopped->user.pc - CODE_REACH, code, sizeof code);
	struct registers registers = stopped_registers(stopped);
	return first_argument_find((struct bytes){code, size},
	                           CODE_REACH - AARCH64_INSTRUCTION_SIZE, &registers, argument);
}

static bool find_only_epoll(pid_t tid, uint64_t *descriptor)
{
	AUTO_FREE char *path = string_format("/proc/%d/fd", tid);
	DIR *directory = opendir(path);
	if (!directory)
		return false;
	unsigned count = 0;
	for (struct dirent *entry; count < 2 && (entry = readdir(directory));) {
		char name[32] = "";
		if (readlinkat(dirfd(directory), entry->d_name, name, sizeof name - 1) > 0 &&
		    strcmp(name, "anon_inode:[eventpoll]") == 0) {
			*descriptor = strtoull(entry->d_name, NULL, 10);
			count++;
		}
	}
	closedir(directory);
	return count == 1;
}

static bool find_first_argument(const struct stopped *stopped, uint64_t *argument)
{
	bool polls = stopped->number == SYS_epoll_pwait || stopped->number == SYS_epoll_pwait2;
	return find_in_register(stopped, argument) ||
	       (polls && stopped->result == -EINTR && find_only_epoll(stopped->tid, argument));
}

static void read_call(struct stopped *stopped)
{
	uint32_t code[2] = {0};
	target_memory_read(stopped->tid, stopped->user.pc - sizeof *code, code, sizeof code);
	if (code[1] == AARCH64_SVC)
		stopped->phase = CALL_RESTARTING;
	if (code[1] == AARCH64_SVC || code[0] != AARCH64_SVC)
		return;

	stopped->phase = CALL_ENDED;
	stopped->number = (int32_t)stopped->user.regs[NUMBER_REGISTER];
	stopped->result = (int64_t)stopped->user.regs[0];
	memcpy(stopped->arguments, stopped->user.regs, sizeof stopped->arguments);
	stopped->lacks_first_argument = !find_first_argument(stopped, &stopped->arguments[0]);
	if (stopped->lacks_first_argument)
		stopped->arguments[0] = UINT64_MAX;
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

/* A thread that is just back from a handler looks the same as one whose call the stop has ended,
 * but for the frame that it has left. */
static bool lies_above_signal_frame(const struct stopped *stopped)
{
	uint64_t saved[2] = {0};
	target_memory_read(stopped->tid, stopped->user.sp - SAVED_SP_DEPTH, saved, sizeof saved);
	return saved[0] == stopped->user.sp && saved[1] == stopped->user.pc;
}

bool stopped_repeat_call(const struct stopped *stopped)
{
	/* A call that a signal has ended, or is about to, has to stay ended. */
	if (lies_above_signal_frame(stopped) || stopped_has_signal_to_handle(stopped))
		return true;

	struct stopped again = *stopped;
	stopped_set(&again, 0, stopped->arguments[0]);
	stopped_set(&again, stopped->architecture->pc, stopped->user.pc - AARCH64_INSTRUCTION_SIZE);
	return !stopped->lacks_first_argument && stopped_write(&again);
}
#endif
