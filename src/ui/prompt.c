#include "ptop/ui/prompt.h"

#include "ptop/base/text.h"
#include "ptop/ui/keys.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum prompt_result prompt_key(struct prompt *prompt, int key)
{
	size_t length = strlen(prompt->text);
	if (key == '\n' || key == KEY_CODE_UP || key == KEY_CODE_DOWN)
		return PROMPT_ACCEPTED;
	if (key == KEY_CODE_ESCAPE || key == KEY_CODE_CTRL_C)
		return PROMPT_CANCELLED;

	if (key == KEY_CODE_CTRL_U) {
		length = 0;
	} else if (key == KEY_CODE_BACKSPACE) {
		while (length > 0 && (prompt->text[--length] & 0xc0) == 0x80)
			continue;
	} else if (key >= ' ' && key < KEY_CODE_UP && length + MB_LEN_MAX < sizeof prompt->text) {
		int size = wctomb(prompt->text + length, (wchar_t)key);
		length += size > 0 ? (size_t)size : 0;
	}
	prompt->text[length] = '\0';
	return PROMPT_OPEN;
}

void prompt_draw(const struct prompt *prompt, struct pen pen, const char *question)
{
	pen_print(&pen, STYLE_BOLD, " %s ", question);
	const char *tail = prompt->text;
	while (*tail && text_width(tail) >= pen_room(&pen))
		text_next(&tail);
	pen_put(&pen, STYLE_PLAIN, tail);
	pen.end = pen.x < pen.end ? pen.x + 1 : pen.end;
	pen_select(pen);
}
