/* Runs a function in a process of its own that shares ptop's memory and descriptors, but not its
 * fate: whatever ends ptop, that process lives to put right what would otherwise be left behind. */
#pragma once

/* The calling thread sleeps until `run` returns. `rescue` is called then; or, from a signal
 * handler, as soon as ptop dies or `run` crashes. */
void shelter_run(void (*run)(void *), void *context, void (*rescue)(void));
