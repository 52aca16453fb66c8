#include "ptop/ui/footer.h"

#include "ptop/base/text.h"

#include <string.h>

/* Returns its width. With no pen, it only measures. */
static int draw_hint(struct pen *pen, enum action action, bool searches)
{
	const struct binding *binding = binding_of(action);
	const char *brief = action == ACTION_FILTER && searches ? "search" : binding->brief;
	int key_length = (int)strcspn(binding->shown, " ");
	if (pen) {
		pen_print(pen, STYLE_BOLD, " %.*s ", key_length, binding->shown);
		pen_print(pen, STYLE_DIM, "%s ", brief);
	}
	return key_length + text_width(brief) + 3;
}

void footer_draw(struct pen pen, const enum action *actions, const enum action *always,
                 bool searches)
{
	int reserved = -1;
	for (const enum action *action = always; *action; action++)
		reserved += draw_hint(NULL, *action, searches);
	for (; *actions; actions++)
		if (draw_hint(NULL, *actions, searches) + reserved <= pen_room(&pen))
			draw_hint(&pen, *actions, searches);
	for (; *always; always++)
		draw_hint(&pen, *always, searches);
}
