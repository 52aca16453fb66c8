/* Reads and writes that a stop can cut short, and how to make them whole. 64-bit calls only. */
#pragma once

#include "ptop/sample/stopped.h"
#include "ptop/target/target.h"

/* Whether a stop could shorten the call that a thread is asleep in. */
bool transfer_is_fragile(const struct task_call *call);

/* The rest take a thread stopped at the end of a call that moved some bytes. */

/* A short read of an endless source, which can simply be made again. */
bool transfer_can_be_repeated(const struct stopped *call);
/* Whether the call would have moved more, had nothing stopped it. */
bool transfer_was_shortened(const struct stopped *call);
/* Has the thread move the rest when it is resumed, by code placed in the target. */
bool transfer_finish(struct thread *thread, const struct stopped *call);
