/* A stop can end a system call early, as a signal would. This puts that right before the thread
 * goes on. */
#pragma once

#include "ptop/sample/stopped.h"

enum mend_result {
	MEND_NOT_NEEDED,
	MEND_RESTARTED, /* the thread was asleep, or about to be, and will be again */
	MEND_REPEATED,  /* it was reading an endless device, and starts again */
	MEND_SHORTENED, /* a transfer was cut short, which registers alone cannot put right */
	MEND_FAILED,    /* the program will see the call end early */
};

enum mend_result mend_call(const struct stopped *stopped);
