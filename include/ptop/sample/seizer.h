/* Seizes threads without deadlock. PTRACE_SEIZE waits for an exec in the same process, and that
 * exec waits for the tracer to reap the threads it has killed; so a second thread stands by to reap
 * them. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

/* All zeroes is ready for use. */
struct seizer {
	_Atomic pid_t seizing; /* the process in which a thread is being seized, or 0 */
	bool watched;
	pthread_t watcher;
	int bell;
};

bool seizer_seize(struct seizer *seizer, pid_t pid, pid_t tid);
void seizer_deinit(struct seizer *seizer);
