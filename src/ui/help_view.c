/* The keys, from the key table, and how this run is being sampled. */
#include "ptop/ui/view.h"

#include <string.h>

static void add_text(struct list *list, const char *key, const char *text)
{
	ARRAY_PUSH(list->rows,
	           {.id = list->rows.count, .subject = NO_SELECTION, .branch = key, .text = text});
}

static void add_backends(struct list *list, const struct run_info *run)
{
	list_add_heading(list, list_text(list, "Sampling with %s; passed over", run->backend));
	AUTO_FREE char *reasons = string_copy(run->passed_over);
	for (char *rest = reasons, *line; (line = strsep(&rest, "\n"));) {
		const char *name = list_text(list, "%s", strsep(&line, ":"));
		for (char *part; (part = strsep(&line, ";")); name = "")
			add_text(list, name, list_text(list, "%s", part + strspn(part, " ")));
	}
}

static void rebuild(struct view *view, struct scene *scene)
{
	struct list *list = &view->list;
	if (scene->window->snapshot->run.passed_over[0])
		add_backends(list, &scene->window->snapshot->run);
	for (const struct binding *binding = key_table; binding < key_table + key_count;
	     binding++) {
		if (binding->section)
			list_add_heading(list, binding->section);
		if (view_passes(view, binding->help))
			add_text(list, binding->shown, binding->help);
	}
	list_add_heading(list, "Figures");
	add_text(list, "SELF%", "time, or events, in the function and in what is inlined in it");
	add_text(list, "TOTAL%", "the same with its callees; recursion counts once");
	add_text(list, "±", "the true share is this close, 19 times out of 20");
	add_text(list, "?", "too few samples to trust");
	add_text(list, "↻", "recursion is folded into this row");
	add_text(list, "[name]", "time with no code to show; select it to read why");
}

static void paint_entry(struct pen *pen, const struct row *row, void *context)
{
	(void)context;
	pen->x++;
	pen_field(pen, 8, STYLE_BOLD, row->branch);
	pen_field(pen, pen_room(pen), STYLE_PLAIN, row->text);
}

static void draw(struct view *view, struct scene *scene, struct area area)
{
	(void)scene;
	list_draw(&view->list, area, paint_entry, NULL);
}

static const struct view_class help_class = {
        .name = "Help",
        .footer = {ACTION_PAGE_DOWN, ACTION_NEXT, ACTION_FILTER},
        .is_main = true,
        .rebuild = rebuild,
        .draw = draw,
};

struct view *help_view_create(void)
{
	return view_create(&help_class, sizeof(struct view), NO_SELECTION);
}
