/* What grew and what shrank since the baseline, by function and by line. */
#include "ptop/base/text.h"
#include "ptop/profile/diff.h"
#include "ptop/ui/cost_table.h"

#include <string.h>

#define SMALLEST_PERCENT 0.1
#define MAX_ROWS 200 /* of each kind */

struct diff_view {
	struct view view;
	ARRAY(struct diff_row) changes;
};

static void add_changes(struct diff_view *self, struct diff diff, const char *heading)
{
	struct list *list = &self->view.list;
	uint32_t first = list->rows.count;
	ARRAY_EACH (change, diff.rows) {
		bool is_line = change->line != 0;
		if (MAX(change->self.before, change->self.after) < SMALLEST_PERCENT ||
		    !view_passes(&self->view, change->name) || list->rows.count - first > MAX_ROWS)
			continue;
		if (list->rows.count == first)
			list_add_heading(list, heading);
		bool names_function = !is_line && change->current != NONE;
		ARRAY_PUSH(list->rows,
		           {
		                   .id = change->current == NONE
		                                 ? (uintptr_t)change->name ^ change->line
		                                 : key_pair(change->current, change->line),
		                   .subject = is_line ? (struct selection){NONE, change->current,
		                                                           change->line}
		                                      : selection_of_function(change->current),
		                   .index = self->changes.count,
		                   .text = names_function ? NULL
		                           : is_line      ? list_text(list, "%s:%u",
		                                                      text_basename(change->name),
		                                                      change->line)
		                                          : list_text(list, "%s", change->name),
		           });
		ARRAY_PUSH(self->changes, *change);
	}
	ARRAY_FREE(diff.rows);
}

/* A baseline marked in this run is compared with what came after it. */
static struct lens lens_after_mark(const struct scene *scene)
{
	struct lens lens = scene->window->lens;
	if (!lens.to_ns && scene->marked_ns < scene->window->counts->end_ns)
		lens.from_ns = MAX(lens.from_ns, scene->marked_ns);
	return lens;
}

static const char *find_obstacle(const struct scene *scene)
{
	if (strcmp(scene->baseline->snapshot->run.unit, scene->window->snapshot->run.unit) != 0)
		return "The baseline counts something else than this profile does.";
	if (scene->baseline->lens.wall != scene->window->lens.wall)
		return "One side is CPU time and the other wall time. W switches this side, and m "
		       "marks a new baseline.";
	return scene->baseline->sum.weight > 0
	               ? NULL
	               : "The baseline has no samples of this thread; m marks a new one.";
}

static void rebuild(struct view *view, struct scene *scene)
{
	struct diff_view *self = container_of(view, struct diff_view, view);
	struct window *current = window_create(scene->window->snapshot, lens_after_mark(scene));
	self->changes.count = 0;
	if (current->sum.weight > 0 && !find_obstacle(scene)) {
		add_changes(self, diff_functions(scene->baseline, current), "Functions");
		add_changes(self, diff_lines(scene->baseline, current), "Lines");
	}
	window_destroy(current);
}

struct painter {
	const struct diff_view *self;
	const struct catalog *catalog;
};

static void paint_change(struct pen *pen, const struct row *row, void *context)
{
	const struct painter *painter = context;
	struct change change = painter->self->changes.items[row->index].self;
	bool noise = change_is_noise(change);
	enum style figures = noise ? STYLE_DIM : STYLE_PLAIN;
	pen_print(pen,
	          noise                          ? STYLE_DIM
	          : change.after > change.before ? STYLE_HOT
	                                         : STYLE_GOOD,
	          "%+6.1f%c", change.after - change.before, noise ? '?' : ' ');
	if (pen->end >= 60)
		pen_print(pen, STYLE_DIM, "%5.1f ", change.noise);
	pen_print(pen, figures, "%6.1f %6.1f  ", change.before, change.after);
	if (row->text || noise)
		pen_field(pen, pen_room(pen), figures,
		          row->text
		                  ? row->text
		                  : painter->catalog->functions.items[row->subject.function].name);
	else
		pen_function(pen, painter->catalog, row->subject.function);
}

static void draw(struct view *view, struct scene *scene, struct area area)
{
	detail_pane_draw(scene, &area, view_selection(view));
	struct pen titles = area_pen(area_take_top(&area, 1), 0);
	pen_print(&titles, STYLE_BOLD, " CHANGE %sBEFORE    NOW  SELF%%",
	          titles.end >= 60 ? "    ± " : "");
	if (titles.end >= 70)
		pen_put_right(&titles, STYLE_DIM, "? is within the noise ");
	list_draw(&view->list, area, paint_change,
	          &(struct painter){container_of(view, struct diff_view, view),
	                            scene->window->catalog});
	if (find_obstacle(scene))
		area_paragraph(area, STYLE_PLAIN, find_obstacle(scene));
	else if (!view->list.rows.count)
		area_paragraph(area, STYLE_PLAIN,
		               view->pattern[0] ? NOTHING_MATCHES
		                                : "No samples since the baseline yet.");
}

static void deinit(struct view *view)
{
	ARRAY_FREE(container_of(view, struct diff_view, view)->changes);
}

static const struct view_class diff_class = {
        .name = "Diff",
        .footer = {ACTION_OPEN, ACTION_NEXT, ACTION_SOURCE, ACTION_MARK, ACTION_FILTER,
                   ACTION_FREEZE},
        .is_main = true,
        .rebuild = rebuild,
        .draw = draw,
        .deinit = deinit,
};

struct view *diff_view_create(void)
{
	return view_create(&diff_class, sizeof(struct diff_view), NO_SELECTION);
}
