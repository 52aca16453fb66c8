/* Makes a stopped 64-bit thread run a system call, in such a way that it comes to no harm at
 * whatever moment ptop dies. There is a file for each processor. */
#pragma once

#include "ptop/sample/stopped.h"
#include "ptop/target/target.h"

/* The kernel's own results for "repeat this call", which a tracer can see. */
#define KERNEL_ERESTARTSYS 512
#define KERNEL_ERESTARTNOHAND 514
#define KERNEL_ERESTART_RESTARTBLOCK 516

static inline bool is_restart_code(int64_t result)
{
	return result <= -KERNEL_ERESTARTSYS && result >= -KERNEL_ERESTART_RESTARTBLOCK;
}

/* Why inject_call and inject_addition always fail on this processor, or NULL. */
extern const char *const inject_refusal;

struct remote_call {
	long number;
	uint64_t arguments[4];
	unsigned pointers; /* a bit for each argument that is an offset into data */
	void *data;        /* copied to the thread's stack, and back */
	size_t data_size;  /* a whole number of words */
	int64_t result;
};

/* Where a call's data will lie in a thread that has these registers. */
uint64_t inject_data_addr(const struct stopped *saved, size_t data_size);

/* Leaves the thread stopped as it was. False when the call was not made; the thread may then be
 * in a new stop, for a signal, which the next wait reports. *still_stopped says which. */
bool inject_call(struct thread *thread, struct remote_call *call, bool *still_stopped);

/* These only set the thread up. It makes the call when it is resumed, traced or not. */

/* What this call returns, unless it fails, is added to the result of the one just made. */
bool inject_addition(struct thread *thread, const struct stopped *saved,
                     const struct remote_call *call);
/* In a program that has yet to run its first instruction. */
bool inject_first_call(struct thread *thread, const struct stopped *fresh,
                       const struct remote_call *call);
bool inject_repeat_exec(struct thread *thread);
