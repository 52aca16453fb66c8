/* Makes a stopped x86-64 thread run a system call. The call runs in a stub, placed in the unused
 * end of the vDSO, which then restores the thread from a frame on its stack. One SETREGS starts
 * it, so the thread comes to no harm at whatever moment ptop dies. */
#pragma once

#include "ptop/target/target.h"

#include <sys/user.h>

/* The kernel's own results for "repeat this call", which a tracer can see. */
#define KERNEL_ERESTARTSYS 512
#define KERNEL_ERESTARTNOHAND 514
#define KERNEL_ERESTART_RESTARTBLOCK 516

static inline bool is_restart_code(int64_t result)
{
	return result <= -KERNEL_ERESTARTSYS && result >= -KERNEL_ERESTART_RESTARTBLOCK;
}

#define INJECT_DATA_SIZE 80

struct remote_call {
	long number;
	uint64_t arguments[4];
	unsigned pointers;              /* a bit for each argument that is an offset into data */
	uint8_t data[INJECT_DATA_SIZE]; /* copied to the thread's stack, and back */
	int64_t result;
};

/* Leaves the thread stopped as it was. False when the call was not made; the thread may then be
 * in a new stop, for a signal, which the next wait reports. *still_stopped says which. */
bool inject_call(struct thread *thread, struct remote_call *call, bool *still_stopped);

/* These two only set the thread up. It makes the call when it is resumed, traced or not. */
bool inject_finish_transfer(struct thread *thread, const struct user_regs_struct *shortened);
bool inject_repeat_exec(struct thread *thread);
