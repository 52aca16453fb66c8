/* A stop can end a system call early, as a signal would. This puts that right before the thread
 * goes on. */
#pragma once

#include "ptop/target/target.h"

#include <sys/user.h>

enum mend_result {
	MEND_NOT_NEEDED,
	MEND_RESTARTED, /* the thread was asleep, or about to be, and will be again */
	MEND_REPEATED,  /* it was reading an endless device, and starts again */
	MEND_SHORTENED, /* a transfer was cut short, whether or not it could be finished */
};

/* With may_write, a short write is finished by code placed in the target. */
enum mend_result mend_call(struct thread *thread, const struct user_regs_struct *registers,
                           bool may_write);
/* Whether a stop could shorten the call that a thread is asleep in. */
bool mend_could_shorten(const struct task_call *call);
