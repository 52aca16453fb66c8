/* Puts canvases on a terminal, and reads its keys. This is the only part that knows curses. */
#pragma once

#include "ptop/ui/canvas.h"

struct terminal;

/* Whether TERM names a terminal that can show the screen. */
bool terminal_is_capable(int descriptor);

struct terminal *terminal_open(int descriptor, bool utf8, bool mouse);
void terminal_close(struct terminal *terminal);
/* Gives the terminal back for a while; the next drawing takes it again. */
void terminal_release(struct terminal *terminal);
const char *terminal_leaving_text(const struct terminal *terminal); /* for a crash */

struct canvas *terminal_begin(struct terminal *terminal); /* blank, at the present size */
void terminal_show(struct terminal *terminal);
void terminal_forget_screen(struct terminal *terminal); /* so that the next showing draws it all */
int terminal_key(struct terminal *terminal); /* an enum key or a character; 0 when none waits */
