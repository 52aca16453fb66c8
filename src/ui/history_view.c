/* CPU use over time. A range picked here becomes the window of every view. */
#include "ptop/base/clock.h"
#include "ptop/base/figure.h"
#include "ptop/ui/cost_table.h"

#include <math.h>

#define FINEST_COLUMN_NS (SECOND / 8)
#define AXIS_WIDTH 7
#define TOP_FUNCTIONS 8

struct history_view {
	struct view view;
	int64_t cursor_ns; /* NEVER while it rides on the newest column */
	int64_t anchor_ns; /* the other end of the range, or NEVER */
	int zoom;          /* halvings of the column that fits the whole run */
	int columns;
};

struct range {
	int64_t from_ns, to_ns;
};

static int64_t column_ns(const struct history_view *self, const struct counts *counts)
{
	int64_t width_ns = FINEST_COLUMN_NS;
	while (width_ns * self->columns < counts->end_ns)
		width_ns *= 2;
	return MAX(width_ns >> self->zoom, FINEST_COLUMN_NS);
}

static int64_t cursor_column(const struct history_view *self, const struct counts *counts)
{
	return MIN(self->cursor_ns, MAX(counts->end_ns - 1, 0)) / column_ns(self, counts);
}

/* Widened to whole slices: old ones can be wider than a column. */
static struct range picked_range(const struct history_view *self, const struct counts *counts)
{
	int64_t width_ns = column_ns(self, counts), cursor = cursor_column(self, counts);
	int64_t anchor = self->anchor_ns == NEVER ? cursor : self->anchor_ns / width_ns;
	struct range range = {MIN(cursor, anchor) * width_ns,
	                      MIN((MAX(cursor, anchor) + 1) * width_ns, MAX(counts->end_ns, 1))};
	ARRAY_EACH (slice, counts->slices)
		if (slice->start_ns < range.to_ns && slice->end_ns > range.from_ns)
			range = (struct range){MIN(range.from_ns, slice->start_ns),
			                       MAX(range.to_ns, slice->end_ns)};
	return range;
}

static struct lens narrowed(struct lens lens, struct range range)
{
	lens.from_ns = range.from_ns;
	lens.to_ns = range.to_ns;
	lens.half_life_ns = 0;
	return lens;
}

static void rebuild(struct view *view, struct scene *scene)
{
	(void)view, (void)scene; /* everything depends on the width, and so is done in drawing */
}

/* CPU time of the threads in scope, for each slice. */
static double *measure_slices(const struct window *window)
{
	const struct slice *slices = window->counts->slices.items;
	double *cpu_ns = allocate(window->counts->slices.count, sizeof *cpu_ns);
	if (window->lens.scope == SCOPE_ALL) {
		ARRAY_EACH (slice, window->counts->slices)
			cpu_ns[slice - slices] = slice->cpu_ns;
		return cpu_ns;
	}
	for (struct entry_cursor at = window_entries_between(window, 0, 0); entry_cursor_next(&at);)
		cpu_ns[at.slice - slices] +=
		        at.entry->state == STATE_RUNNING ? at.entry->weight : 0;
	return cpu_ns;
}

/* CPU use of the threads in scope, in cores, or their events a nanosecond, for each column. */
static double *measure_columns(const struct window *window, int64_t first, int count,
                               int64_t width_ns)
{
	double *uses = allocate((size_t)count, sizeof *uses);
	AUTO_FREE double *slices_cpu_ns = measure_slices(window);
	ARRAY_EACH (slice, window->counts->slices) {
		double cpu_ns = slices_cpu_ns[slice - window->counts->slices.items];
		for (int64_t column = MAX(slice->start_ns / width_ns, first);
		     column < first + count && column * width_ns < slice->end_ns; column++) {
			int64_t start_ns = column * width_ns,
			        end_ns = MAX(MIN(start_ns + width_ns, window->counts->end_ns),
			                     start_ns + width_ns / 4);
			int64_t overlap_ns = MIN(slice->end_ns, start_ns + width_ns) -
			                     MAX(slice->start_ns, start_ns);
			uses[column - first] += cpu_ns * (double)overlap_ns /
			                        (double)(slice->end_ns - slice->start_ns) /
			                        (double)(end_ns - start_ns);
		}
	}
	return uses;
}

static void draw_chart(const struct history_view *self, const struct window *window,
                       struct range range, struct area area)
{
	int64_t width_ns = column_ns(self, window->counts),
	        cursor = cursor_column(self, window->counts);
	int64_t first = CLAMP(cursor - self->columns / 2, 0,
	                      window->counts->end_ns / width_ns + 1 - self->columns);
	AUTO_FREE double *uses = measure_columns(window, first, self->columns, width_ns);
	double highest = 0;
	for (int i = 0; i < self->columns; i++)
		highest = MAX(highest, uses[i]);
	bool is_time = weighs_time(window);
	double scale = !is_time ? MAX(highest, 1e-9) : highest > 0.25 ? ceil(highest - 0.1) : 0.25;

	struct pen times = area_pen(area_take_bottom(&area, 1), 0),
	           marks = area_pen(area_take_bottom(&area, 1), 0);
	for (int line = 0; line < area.height; line++) {
		struct pen pen = area_pen(area, line);
		if (line == 0 && is_time)
			pen_print(&pen, STYLE_DIM, "%5.0f%%", 100 * scale);
		else if (line == 0 && highest > 0)
			pen_print(&pen, STYLE_DIM, "%4s/s", figure_brief(1e9 * scale).text);
		pen.x = AXIS_WIDTH;
		for (int64_t i = 0; i < self->columns; i++) {
			bool picked = (first + i + 1) * width_ns > range.from_ns &&
			              (first + i) * width_ns < range.to_ns;
			pen_level(&pen, picked ? STYLE_HOT : STYLE_ACCENT,
			          uses[i] / scale * area.height - (area.height - 1 - line));
			if (line == 0) {
				marks.x = AXIS_WIDTH + (int)i;
				pen_put(&marks, picked ? STYLE_HOT : STYLE_DIM, picked ? "▲" : "─");
			}
		}
	}
	for (int i = 0; i + 8 <= self->columns; i += 16) {
		times.x = AXIS_WIDTH + i;
		pen_put(&times, STYLE_DIM, figure_clock((first + i) * width_ns).text);
	}
}

static void draw_top_functions(const struct window *picked, struct area area)
{
	struct pen pen = area_pen(area_take_top(&area, 1), 0);
	pen_print(&pen, STYLE_BOLD, " %.2f to %.2f s", seconds_from_ns(picked->lens.from_ns),
	          seconds_from_ns(picked->lens.to_ns));
	pen_print(&pen, STYLE_PLAIN, "   %s samples", figure_count((double)picked->samples).text);
	pen_put(&pen, STYLE_DIM,
	        pen_room(&pen) >= 42 ? "   arrows move, Space starts a range" : "");

	struct outline outline = query_outline(picked, false);
	for (uint32_t i = 0; i < MIN(outline.rows.count, (uint32_t)area.height) &&
	                     outline.rows.items[i].self.weight > 0;
	     i++) {
		const struct outline_row *row = &outline.rows.items[i];
		pen = area_pen(area, (int)i);
		pen_percent(&pen, picked, row->self);
		pen_put(&pen, STYLE_DIM, row->host == NONE ? " " : row->last ? "  └ " : "  ├ ");
		pen_function(&pen, picked->catalog, row->function);
	}
	ARRAY_FREE(outline.rows);
}

static void draw(struct view *view, struct scene *scene, struct area area)
{
	struct history_view *self = container_of(view, struct history_view, view);
	self->columns = MAX(area.canvas->width - AXIS_WIDTH - 1, 1);
	struct range range = picked_range(self, scene->window->counts);
	struct window *picked =
	        window_create(scene->window->snapshot, narrowed(scene->window->lens, range));
	draw_top_functions(picked,
	                   area_take_bottom(&area, MIN(area.height / 2, TOP_FUNCTIONS + 1)));
	draw_chart(self, scene->window, range, area);
	window_destroy(picked);
}

static bool move(struct history_view *self, enum action action, const struct counts *counts)
{
	const int64_t far = INT32_MAX;
	const int64_t steps[] = {
	        [ACTION_LEFT] = -1,    [ACTION_UP] = -1,       [ACTION_RIGHT] = 1,
	        [ACTION_DOWN] = 1,     [ACTION_PAGE_UP] = -10, [ACTION_PAGE_DOWN] = 10,
	        [ACTION_FIRST] = -far, [ACTION_LAST] = far};
	if (action >= LENGTH(steps) || !steps[action])
		return false;
	int64_t width_ns = column_ns(self, counts),
	        column = MAX(cursor_column(self, counts) + steps[action], 0);
	self->cursor_ns = column > counts->end_ns / width_ns ? NEVER : column * width_ns;
	return true;
}

static bool handle(struct view *view, enum action action, struct navigator *navigator)
{
	struct history_view *self = container_of(view, struct history_view, view);
	const struct counts *counts = navigator->scene.window->counts;
	if (action == ACTION_TOGGLE) {
		self->anchor_ns = self->anchor_ns == NEVER
		                          ? cursor_column(self, counts) * column_ns(self, counts)
		                          : NEVER;
	} else if (action == ACTION_ZOOM_IN) {
		self->zoom += column_ns(self, counts) > FINEST_COLUMN_NS;
	} else if (action == ACTION_ZOOM_OUT) {
		self->zoom -= self->zoom > 0;
	} else if (action == ACTION_OPEN) {
		navigator->lens = narrowed(navigator->lens, picked_range(self, counts));
		navigator->lens_turned = true;
		navigator_home(navigator);
	} else {
		return move(self, action, counts);
	}
	return true;
}

static const struct view_class history_class = {
        .name = "History",
        .footer = {ACTION_OPEN, ACTION_ZOOM_IN, ACTION_ZOOM_OUT, ACTION_WHOLE_RUN},
        .is_main = true,
        .rebuild = rebuild,
        .draw = draw,
        .handle = handle,
};

struct view *history_view_create(void)
{
	struct view *view = view_create(&history_class, sizeof(struct history_view), NO_SELECTION);
	struct history_view *self = container_of(view, struct history_view, view);
	self->cursor_ns = self->anchor_ns = NEVER;
	self->columns = 72;
	return view;
}
