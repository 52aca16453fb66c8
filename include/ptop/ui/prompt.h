/* One line of typed text. */
#pragma once

#include "ptop/ui/canvas.h"

struct prompt {
	char text[1024];
};

enum prompt_result {
	PROMPT_OPEN,
	PROMPT_ACCEPTED,
	PROMPT_CANCELLED
};

enum prompt_result prompt_key(struct prompt *prompt, int key);
void prompt_draw(const struct prompt *prompt, struct pen pen, const char *question);
