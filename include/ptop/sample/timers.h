/* A CPU-time timer inside each busy thread. It fires on the way back to user mode, so it charges
 * kernel time to the caller and interrupts no system call. But it fires only on the kernel's tick,
 * which periodic work can lock to; so while stops are safe they take the samples, and the timer
 * idles, ready for when they are not. */
#pragma once

#include "ptop/sample/backend.h"
#include "ptop/sample/stopped.h"

/* Decides what timer the thread should have, which takes effect at its next stop. */
void timers_plan(struct sampling *sampling, struct thread *thread, bool sampled_by_stops,
                 int64_t now);
/* Acts on that plan in a stopped thread. False when the thread is no longer in the same stop. */
bool timers_adjust(struct sampling *sampling, struct thread *thread);

bool timers_sample(const struct sampling *sampling, struct thread *thread); /* rather than idle */
/* Whether the signal that the thread has stopped for is its timer's, and the time it stands for. */
bool timers_claim_signal(struct thread *thread, int signal, int64_t *weight_ns);
void timers_take_sample(struct sampling *sampling, struct thread *thread,
                        const struct stopped *stopped, int64_t weight_ns);

void timers_rest(struct thread *thread);
void timers_forget(struct process *process); /* exec has deleted them */
/* While closing: brings about the stops that deletion needs. Returns whether any timer is left. */
bool timers_prompt_deletion(struct sampling *sampling, int64_t waited_ns);
