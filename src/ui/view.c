#include "ptop/ui/view.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MAX_VIEWS 64

struct view *view_create(const struct view_class *class, size_t size, struct selection subject)
{
	struct view *view = allocate(1, size);
	*view = (struct view){.class = class, .subject = subject};
	return view;
}

void view_destroy(struct view *view)
{
	if (view->class->deinit)
		view->class->deinit(view);
	list_deinit(&view->list);
	free(view);
}

void view_freshen(struct view *view, struct scene *scene)
{
	if (view->fresh)
		return;
	list_clear(&view->list);
	view->class->rebuild(view, scene);
	list_settle(&view->list);
	view->fresh = view->built = true;
}

struct selection view_selection(const struct view *view)
{
	const struct row *row = list_current(&view->list);
	return row ? row->subject : view->subject;
}

void view_select_named(struct view *view, struct scene *scene, const char *name)
{
	view_freshen(view, scene);
	ARRAY_EACH (row, view->list.rows) {
		uint32_t function = row->subject.function;
		if (function != NONE &&
		    strcmp(scene->window->catalog->functions.items[function].name, name) == 0) {
			list_jump_to(&view->list, (uint32_t)(row - view->list.rows.items));
			return;
		}
	}
}

bool view_passes(const struct view *view, const char *text)
{
	return !view->pattern[0] || strcasestr(text, view->pattern);
}

bool *view_passing_functions(const struct view *view, const struct catalog *catalog)
{
	bool *passing = allocate(catalog->functions.count, sizeof *passing);
	for (uint32_t i = 0; i < catalog->functions.count; i++)
		passing[i] = view_passes(view, catalog->functions.items[i].name);
	return passing;
}

struct view *navigator_top(const struct navigator *navigator)
{
	return ARRAY_LAST(navigator->views);
}

void navigator_push(struct navigator *navigator, struct view *view)
{
	if (navigator->views.count == MAX_VIEWS)
		navigator_pop(navigator);
	ARRAY_PUSH(navigator->views, view);
}

void navigator_pop(struct navigator *navigator)
{
	view_destroy(navigator->views.items[--navigator->views.count]);
}

void navigator_home(struct navigator *navigator)
{
	while (navigator->views.count > 1)
		navigator_pop(navigator);
}

void navigator_say(struct navigator *navigator, enum style style, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(navigator->status, sizeof navigator->status, format, arguments);
	va_end(arguments);
	navigator->status_style = style;
}
