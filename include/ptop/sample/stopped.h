/* A thread in a ptrace stop: its registers, and the system call that the stop met. There is a file
 * for each processor. */
#pragma once

#include "ptop/unwind/architecture.h"

#include <sys/types.h>
#include <sys/user.h>

enum call_phase {
	CALL_OUTSIDE,    /* the thread was running its own code */
	CALL_ENDED,      /* it is about to see the result */
	CALL_RESTARTING, /* the kernel will make the call again */
};

struct stopped {
	pid_t tid;
	const struct architecture *architecture;
	struct user_regs_struct user; /* only each processor's own files look inside */
	enum call_phase phase;
	/* For CALL_ENDED. A 32-bit program has its own numbers, and its arguments are not read. */
	int64_t number, result;
	uint64_t arguments[6];
	bool lacks_first_argument; /* the result has overwritten it; it reads as -1 */
};

bool stopped_read(pid_t tid, struct stopped *stopped);
struct registers stopped_registers(const struct stopped *stopped);
/* Changes a register, by its DWARF number, in the copy alone. */
void stopped_set(struct stopped *stopped, unsigned number, uint64_t value);
bool stopped_write(const struct stopped *stopped);
bool stopped_has_signal_to_handle(const struct stopped *stopped);
/* Has the thread make the call that has just ended again, unless a signal handler would have ended
 * it anyway. False when that cannot be done. */
bool stopped_repeat_call(const struct stopped *stopped);
