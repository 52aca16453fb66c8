#include "ptop/ui/cost_table.h"

#include "ptop/base/short_name.h"
#include "ptop/base/text.h"
#include "ptop/ui/readings_pane.h"

#define INLINED_MARK "  inlined"

struct painter {
	struct scene *scene;
	struct cost_table table;
	int bar_width, module_width;
	bool shows_error;
	double longest_bar;
	struct trends trends;
};

enum style heat_style(double percent)
{
	return percent >= 20 ? STYLE_HOT : percent >= 5 ? STYLE_WARM : STYLE_PLAIN;
}

void pen_percent(struct pen *pen, const struct window *window, struct cost cost)
{
	double percent = window_percent(window, cost.weight);
	bool thin = window_is_thin(window, cost);
	if (cost.weight <= 0)
		pen->x += 7;
	else
		pen_print(pen, thin ? STYLE_DIM : heat_style(percent), "%6.1f%c", percent,
		          thin ? '?' : ' ');
}

void pen_function(struct pen *pen, const struct catalog *catalog, uint32_t number)
{
	const struct function *function = &catalog->functions.items[number];
	const char *mark = !function->inlined ? "" : pen_room(pen) >= 28 ? INLINED_MARK : " (i)";
	AUTO_FREE char *name = short_name_fit(function->name, pen_room(pen) - text_width(mark));
	pen_put(pen, function->module == MODULE_MARKERS ? STYLE_ACCENT : STYLE_PLAIN, name);
	pen_put(pen, STYLE_DIM, mark);
}

static void paint_trend(struct pen *pen, const struct trends *trends, uint64_t key)
{
	uint32_t index = interner_find(&trends->keys, key);
	double shares[TREND_LENGTH], highest = 0;
	for (int i = 0; i < TREND_LENGTH; i++) {
		shares[i] = trends->sums[i] > 0 && index != NONE
		                    ? trends->weights.items[index * TREND_LENGTH + (uint32_t)i] /
		                              trends->sums[i]
		                    : 0;
		highest = MAX(highest, shares[i]);
	}
	/* A floor under the scale keeps the noise in small shares from looking like a trend. */
	for (int i = 0; i < TREND_LENGTH; i++)
		pen_level(pen, STYLE_DIM, shares[i] / MAX(highest, 0.05) * 7 / 8);
	pen->x += 2;
}

static struct cost bar_cost(const struct painter *painter, const struct row *row)
{
	return painter->table.bars_show_total ? row->total : row->self;
}

static void paint_subject(struct pen *pen, const struct row *row, const struct painter *painter)
{
	const struct window *window = painter->scene->window;
	struct pen name = *pen;
	name.end -= painter->module_width;
	if (row->branch) { /* deep in a tree, the near end of the branches matters most */
		const char *branch = row->branch;
		while (text_width(branch) > pen_room(&name) / 2 + 2)
			text_next(&branch);
		pen_put(&name, STYLE_DIM, branch);
	}
	if (row->text)
		name.end = pen->end;
	pen_reading(&name, window, row->subject);
	if (row->text) {
		pen_field(&name, pen_room(&name), STYLE_PLAIN, row->text);
		return;
	}
	pen_function(&name, window->catalog, row->subject.function);
	pen->x = pen->end - painter->module_width + 1;
	if (!window->catalog->functions.items[row->subject.function].inlined || !row->branch)
		pen_field(pen, painter->module_width - 1, STYLE_DIM,
		          function_module(window->catalog, row->subject.function)->name);
}

static void paint_row(struct pen *pen, const struct row *row, void *context)
{
	struct painter *painter = context;
	const struct window *window = painter->scene->window;
	struct cost leading = bar_cost(painter, row);
	pen_percent(pen, window, leading);
	if (painter->shows_error && leading.weight > 0)
		pen_print(pen, STYLE_DIM, "%4.1f ",
		          MIN(window_error_percent(window, leading), 99.9));
	else if (painter->shows_error)
		pen->x += 5;
	pen_bar(pen, painter->bar_width, heat_style(window_percent(window, leading.weight)),
	        leading.weight / painter->longest_bar);
	pen_percent(pen, window, painter->table.bars_show_total ? row->self : row->total);
	pen->x++;
	if (painter->table.has_trends)
		paint_trend(pen, &painter->trends, row->id);
	paint_subject(pen, row, painter);
}

static void draw_titles(struct pen pen, const struct painter *painter)
{
	const char *marks[SORT_COUNT + 1] = {" ", " ", "", ""};
	marks[painter->table.sorted_by] = painter->table.sorted_by >= SORT_NAME ? "▲" : "▼";
	bool swapped = painter->table.bars_show_total;
	pen_print(&pen, STYLE_BOLD, " %6s%s%s", swapped ? "TOTAL%" : "SELF%",
	          marks[swapped ? SORT_TOTAL : SORT_SELF], painter->shows_error ? "   ± " : "");
	pen.x += painter->bar_width;
	pen_print(&pen, STYLE_BOLD, "%6s%s %s", swapped ? "SELF%" : "TOTAL%",
	          marks[swapped ? SORT_SELF : SORT_TOTAL],
	          painter->table.has_trends ? "TREND     " : "");
	pen_print(&pen, STYLE_BOLD, "%s%s",
	          painter->table.subject ? painter->table.subject : "FUNCTION", marks[SORT_NAME]);
	pen.x = pen.end - painter->module_width + 1;
	pen_print(&pen, STYLE_BOLD, "MODULE%s", marks[SORT_MODULE]);
}

bool draw_if_empty(const struct scene *scene, struct area area)
{
	area_take_top(&area, area.height > 3);
	if (scene->window->sum.weight <= 0)
		area_paragraph(area, STYLE_PLAIN, window_why_empty(scene->window));
	return scene->window->sum.weight <= 0;
}

void cost_table_draw(struct view *view, struct scene *scene, struct area area,
                     struct cost_table table)
{
	if (draw_if_empty(scene, area))
		return;
	int width = area.canvas->width;
	table.has_trends &= width >= 88;
	struct painter painter = {
	        .scene = scene,
	        .table = table,
	        .shows_error = width >= 50 && has_error_bars(scene->window),
	        .bar_width = width >= 100  ? 12
	                     : width >= 60 ? 8
	                                   : 0,
	        .module_width = width >= 140   ? 26
	                        : width >= 104 ? 20
	                        : width >= 72  ? 14
	                                       : 0,
	        .longest_bar = 1,
	};
	struct list *list = &view->list;
	ARRAY_EACH (row, list->rows) {
		uint32_t index = (uint32_t)(row - list->rows.items);
		painter.longest_bar = MAX(painter.longest_bar, bar_cost(&painter, row).weight);
		if (table.has_trends && labs((long)index - (long)list->cursor) <= area.height)
			interner_add(&painter.trends.keys, row->id);
	}
	if (table.has_trends)
		query_trends(scene->window, &painter.trends, table.innermost);

	detail_pane_draw(scene, &area, view_selection(view));
	draw_titles(area_pen(area_take_top(&area, 1), 0), &painter);
	list_draw(list, area, paint_row, &painter);
	if (!list->rows.count)
		area_paragraph(area, STYLE_PLAIN, NOTHING_MATCHES);
	trends_deinit(&painter.trends);
}
