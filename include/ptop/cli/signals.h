/* Signals reach ptop through a descriptor, so no handler runs but those for a crash. */
#pragma once

#include <stdbool.h>

/* Call before starting threads. */
int signals_open(void);
/* Returns a signal's number, or 0. *from_terminal, if given, says that its whole process group got
 * it too. */
int signals_read(int descriptor, bool *from_terminal);
/* Forgets the Ctrl-C and Ctrl-Z that were meant for another program on the terminal. */
void signals_discard_typed(void);
/* Stops ptop, and returns once it is continued. A Ctrl-Z that was `typed` into a raw terminal has
 * sent no signal, so the rest of the job is stopped too. */
void signals_suspend(bool typed);
_Noreturn void signals_die_of(int number);

/* The text to write, and the terminal to restore, if ptop crashes. NULL text cancels. */
struct termios;
void signals_on_crash(int terminal, const struct termios *modes, const char *text);
