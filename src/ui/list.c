#include "ptop/ui/list.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void list_clear(struct list *list)
{
	list->rows.count = 0;
	pool_deinit(&list->texts);
}

void list_deinit(struct list *list)
{
	list_clear(list);
	ARRAY_FREE(list->rows);
}

const char *list_text(struct list *list, const char *format, ...)
{
	char text[2 * KIB];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	return pool_string(&list->texts, text);
}

void list_add_heading(struct list *list, const char *text)
{
	ARRAY_PUSH(list->rows,
	           {.id = UINT64_MAX, .subject = NO_SELECTION, .text = text, .is_heading = true});
}

/* Puts the cursor on the nearest row that can have it, looking first in one direction. */
static void land(struct list *list, int64_t index, int direction)
{
	int64_t last = (int64_t)list->rows.count - 1;
	index = CLAMP(index, 0, last);
	for (int turn = 0; turn < 2; turn++, direction = -direction) {
		for (int64_t at = index; at >= 0 && at <= last; at += direction) {
			if (!list->rows.items[at].is_heading) {
				list->cursor = (uint32_t)at;
				return;
			}
		}
	}
	list->cursor = 0;
}

void list_settle(struct list *list)
{
	uint32_t index = list->follows ? list->cursor : 0;
	for (uint32_t i = 0; list->follows && i < list->rows.count; i++) {
		if (list->rows.items[i].id == list->followed) {
			index = i;
			break;
		}
	}
	land(list, index, 1);
}

const struct row *list_current(const struct list *list)
{
	return list->cursor < list->rows.count && !list->rows.items[list->cursor].is_heading
	               ? &list->rows.items[list->cursor]
	               : NULL;
}

void list_follow(struct list *list, uint64_t id)
{
	list->followed = id;
	list->follows = true;
}

static void move(struct list *list, int64_t index, int direction)
{
	land(list, index, direction);
	if (list_current(list))
		list_follow(list, list_current(list)->id);
}

static void move_to(struct list *list, uint32_t index)
{
	move(list, index, 1);
}

void list_jump_to(struct list *list, uint32_t index)
{
	move_to(list, index);
	list->centres = true;
}

void list_click(struct list *list, int screen_line)
{
	if (screen_line >= list->area.top && screen_line < list->area.top + list->area.height)
		move_to(list, list->top + (uint32_t)(screen_line - list->area.top));
}

static void next_pane(struct list *list)
{
	uint32_t index = list->cursor;
	while (index < list->rows.count && !list->rows.items[index].is_heading)
		index++;
	while (index < list->rows.count && list->rows.items[index].is_heading)
		index++;
	move_to(list, index < list->rows.count ? index : 0);
}

bool list_handle(struct list *list, enum action action)
{
	int64_t page = MAX(list->area.height - 1, 1), all = list->rows.count;
	const int64_t steps[] = {
	        [ACTION_UP] = -1,          [ACTION_DOWN] = 1,     [ACTION_PAGE_UP] = -page,
	        [ACTION_PAGE_DOWN] = page, [ACTION_FIRST] = -all, [ACTION_LAST] = all};
	if (action == ACTION_NEXT)
		next_pane(list);
	else if (action < LENGTH(steps) && steps[action])
		move(list, list->cursor + steps[action], steps[action] > 0 ? 1 : -1);
	else
		return false;
	return true;
}

bool list_search(struct list *list, const char *pattern)
{
	for (uint32_t step = 1; step <= list->rows.count; step++) {
		uint32_t index = (list->cursor + step) % list->rows.count;
		if (list->rows.items[index].text &&
		    strcasestr(list->rows.items[index].text, pattern)) {
			list_jump_to(list, index);
			return true;
		}
	}
	return false;
}

static bool is_hotter(const struct row *a, const struct row *b)
{
	return a->total.weight != b->total.weight ? a->total.weight > b->total.weight : a < b;
}

void list_next_hot(struct list *list, bool restart)
{
	const struct row *from = restart ? NULL : list_current(list), *next = NULL;
	ARRAY_EACH (row, list->rows)
		if (row->total.weight > 0 && !row->is_heading && (!from || is_hotter(from, row)) &&
		    (!next || is_hotter(row, next)))
			next = row;
	if (next)
		list_jump_to(list, (uint32_t)(next - list->rows.items));
	else if (from)
		list_next_hot(list, true);
}

static void scroll(struct list *list, int64_t height)
{
	int64_t cursor = list->cursor, margin = MIN(2, (height - 1) / 2);
	int64_t top = list->centres ? cursor - height / 2 : list->top;
	top = CLAMP(top, cursor + margin + 1 - height, cursor - margin);
	list->top = (uint32_t)MAX(MIN(top, (int64_t)list->rows.count - height), 0);
	list->centres = false;
}

void list_draw(struct list *list, struct area area, row_painter *paint, void *context)
{
	list->area = area;
	scroll(list, area.height);
	for (uint32_t i = list->top; i < list->rows.count && i - list->top < (uint32_t)area.height;
	     i++) {
		const struct row *row = &list->rows.items[i];
		struct pen line = area_pen(area, (int)(i - list->top)), pen = line;
		bool is_current = i == list->cursor && !row->is_heading;
		pen_put(&pen, STYLE_BOLD, is_current ? "›" : " ");
		if (row->is_heading)
			pen_put(&pen, STYLE_ACCENT, row->text);
		else
			paint(&pen, row, context);
		if (is_current)
			pen_select(line);
	}
}
