/* Starts a program in two steps, so that sampling is armed between fork and exec. */
#pragma once

#include "ptop/base/failure.h"
#include "ptop/target/keeper.h"

#include <sys/types.h>

struct launch {
	pid_t pid, keeper;
	int channel, gate;
	int pty_master, spool; /* -1 unless the program has a pty of its own */
	ARRAY(char) typed;     /* input that the pty has had no room for yet */
	bool ended, flushed;
	int status;      /* from wait, once it has ended */
	int stop_signal; /* what last stopped it; the reader clears it */
};

/* Call before starting threads or changing signals and limits, which the program would inherit.
 * With a terminal, the program gets a pty in its place; with -1 it keeps ptop's descriptors. */
bool launch_prepare(struct launch *launch, char *const *arguments, int terminal,
                    struct failure *why);
bool launch_exec(struct launch *launch, const char *name, struct failure *why);
void launch_cancel(struct launch *launch); /* ends the program, started or not */

void launch_read_news(struct launch *launch); /* when the channel is readable */
/* Reads one piece of news. False when none came in time, or the program has already ended. */
bool launch_await_news(struct launch *launch, int64_t deadline_ns);
void launch_signal(const struct launch *launch, int signal);
/* Neither waits. A retry is due when the descriptor below can be written to. */
void launch_type(struct launch *launch, const char *bytes, size_t size);
void launch_retry_typing(struct launch *launch);
int launch_typing_descriptor(const struct launch *launch); /* -1 when none are left over */
void launch_interrupt(struct launch *launch);              /* as Ctrl-C does */
void launch_copy_size(const struct launch *launch, int terminal);
/* Has the keeper show the output so far, and pass on the rest. */
void launch_leave_screen(const struct launch *launch);
void launch_close(struct launch *launch);
