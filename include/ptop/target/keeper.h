/* The keeper is a small process that stands between ptop and a program that it launches. It is the
 * program's parent and holds its pty, so the program runs on, and its output still reaches the
 * terminal, even if ptop is killed. */
#pragma once

#include "ptop/base/memory.h"

#include <sys/types.h>

#define SPOOL_LIMIT (1024 * MIB) /* of output kept; beyond it, the oldest goes */

enum news_kind {
	NEWS_FORKED,  /* value is the pid */
	NEWS_FAILED,  /* value is errno */
	NEWS_STOPPED, /* value is the signal, or 0 once it is continued */
	NEWS_ENDED,   /* value is a wait status */
	NEWS_FLUSHED, /* all that the ended program wrote has been shown */
};

struct news {
	enum news_kind kind;
	int value;
};

struct keeper_setup {
	char *const *arguments;
	pid_t profiler;
	int channel;  /* news goes out; any byte, or the end, says that ptop has left the screen */
	int gate;     /* a byte lets the program exec; errno comes back if that fails */
	int terminal; /* these four are -1 when the program shares ptop's terminal */
	int pty_master, pty_slave;
	int spool;
};

_Noreturn void keeper_run(struct keeper_setup setup);
