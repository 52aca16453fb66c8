/* Samples running threads by stopping them at random moments, which cannot lock to their work. */
#pragma once

#include "ptop/sample/backend.h"
#include "ptop/sample/stopped.h"

/* Returns when to call again. */
int64_t stops_tick(struct sampling *sampling, int64_t now);
void stops_take_sample(struct sampling *sampling, struct thread *thread,
                       const struct stopped *stopped);

/* Weights trail a thread's clock. Once no later sample can pay the rest, it becomes a row: for one
 * thread that has ended, and for all at the end. */
void stops_close_account(void *context, struct thread *thread); /* the sampling */
void stops_finish(struct sampling *sampling);

/* Takes over, where that is safe, a thread whose stacks are deeper than a backend can copy. It is
 * handed back when they no longer are. */
void stops_adopt(struct sampling *sampling, struct thread *thread, uint32_t copy_size);
bool stops_have_adopted(struct thread *thread);
