/* Waits for this thread's tracees. A stop is looked at but not consumed: that way a signal in
 * delivery is still delivered if ptop dies. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

enum trace_kind {
	TRACE_INTERRUPTED,
	TRACE_JOB_STOPPED,
	TRACE_SIGNAL,
	TRACE_SYSTEM_CALL,
	TRACE_EXEC,
	TRACE_NEW_THREAD,
	TRACE_NEW_PROCESS,
	TRACE_ENDED,
};

struct trace_event {
	pid_t tid;
	enum trace_kind kind;
	int signal;
};

bool trace_seize(pid_t tid);
bool trace_holds(pid_t tid);
/* Whether a stopped thread's new threads and children are to start life traced. */
void trace_follow_births(pid_t tid, bool follows);
bool trace_is_own_stop(const siginfo_t *info); /* ptrace's doing, and no signal to pass on */
bool trace_poll(struct trace_event *event);    /* false when no tracee is stopped */
void trace_consume(pid_t tid);      /* for an end, this hands a process over to its real parent */
void trace_consume_stop(pid_t tid); /* and not an end that may have overtaken it */
bool trace_wait_for(pid_t tid, struct trace_event *event);
/* Moves a stopped thread to an interrupt stop without letting it run any of its own code. */
bool trace_stop_again(pid_t tid);
