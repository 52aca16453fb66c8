/* Chooses the threads that each tick of the stop clock looks at: those that have lately run, and
 * all of a process whose work goes to threads that had been asleep. Stops that began only when a
 * thread was noticed would see only the ends of its turns, so what it uses unwatched is a row. */
#pragma once

#include "ptop/sample/backend.h"

/* Calls `visit` for each watched thread, with its times just read, and returns how many they were.
 * `visit` may end threads. */
uint32_t lookout_make_round(struct sampling *sampling,
                            void (*visit)(struct sampling *, struct thread *, int64_t now));
