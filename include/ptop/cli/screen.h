/* ptop's use of the terminal: the loops that carry keys and snapshots to the screen, and its
 * requests back. */
#pragma once

#include "ptop/cli/session.h"

struct screen_settings {
	const struct options *options;
	int terminal;
	bool utf8;
	struct snapshot *baseline; /* or NULL */
};

/* The terminal to draw on, or -1 for batch mode. */
int screen_find_terminal(const struct options *options);
pid_t screen_pick_process(struct screen_settings settings); /* 0 when the user quits */

/* Both return the signal that ended them, or 0. */
int screen_show_session(struct screen_settings settings, struct session *session);
int screen_show_file(struct screen_settings settings, struct snapshot *snapshot);
