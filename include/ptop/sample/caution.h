/* Decides what may be done to a thread without changing how it behaves. */
#pragma once

#include "ptop/sample/backend.h"

enum stop_risk {
	STOP_SAFE,
	STOP_TOO_EARLY, /* it has not run long enough to be judged */
	STOP_IN_KERNEL, /* it lives in system calls, but none that a stop is known to shorten */
	STOP_IN_BULK,   /* it makes large transfers, which only code placed in it can finish */
	STOP_HARMFUL,   /* a stop has ended a call early for good */
};

bool caution_is_too_early(const struct thread *thread);
enum stop_risk caution_judge(struct thread *thread, int64_t now);
/* Whether to forgo one stop of a thread judged safe, which may have just begun a large transfer. */
bool caution_should_wait(struct thread *thread, int64_t now);
/* Whether a stop at this moment might cut a transfer short. */
bool caution_fears_stop(struct thread *thread, int64_t now);
/* Tells of a system call that the thread was seen asleep in. */
void caution_note_call(struct thread *thread, const struct task_call *call, int64_t now);
/* A stop has made it start a long call again. */
void caution_note_repeat(struct thread *thread);
void caution_note_shortening(struct thread *thread, bool finished, int64_t now);
void caution_note_harm(struct thread *thread);
void caution_forget(struct thread *thread);
bool caution_checks_leaks(struct process *process);
/* Whether the process is about to trace itself, as a sanitizer does to look for leaks. */
bool caution_may_trace_itself(struct thread *thread);

bool caution_may_inject(const struct sampling *sampling, const struct thread *thread);
/* A signal that the thread would ignore if ptop died, or 0 with the reason. */
int caution_pick_timer_signal(const struct sampling *sampling, struct thread *thread,
                              struct failure *why);
