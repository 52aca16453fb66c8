/* A source file with the self and inclusive cost of each line. */
#include "ptop/base/text.h"
#include "ptop/ui/cost_table.h"
#include "ptop/ui/readings_pane.h"

#include <string.h>

struct source_view {
	struct view view;
	struct source source;
	uint32_t file;
};

/* The file that most of the function's own lines' time is in. */
static uint32_t choose_file(const struct view *view, const struct scene *scene)
{
	if (view->subject.file != NONE)
		return view->subject.file;
	AUTO_TALLY struct tally lines = query_lines(scene->window, view->subject.function);
	ARRAY_SORT(lines.rows, tally_by_total);
	return lines.rows.count ? key_high(lines.rows.items->key) : NONE;
}

/* Where time is spent in the function or its inlined calls; failing that, its costliest call. */
static uint32_t opening_line(const struct source_view *self, const struct scene *scene)
{
	if (self->view.subject.line)
		return self->view.subject.line;
	AUTO_TALLY struct tally lines = query_lines(scene->window, self->view.subject.function);
	AUTO_TALLY struct tally inner =
	        query_innermost_lines(scene->window, self->view.subject.function);
	double self_weight = 0, total_weight = 0;
	ARRAY_EACH (row, lines.rows) {
		self_weight += row->own.weight;
		total_weight = MAX(total_weight, row->total.weight);
	}
	bool works_itself = self_weight > total_weight / 10;
	ARRAY_SORT(lines.rows, works_itself ? tally_by_own : tally_by_total);
	ARRAY_SORT(inner.rows, tally_by_self);
	if (works_itself && inner.rows.count && key_high(inner.rows.items->key) == self->file)
		return key_low(inner.rows.items->key);
	ARRAY_EACH (row, lines.rows)
		if (key_high(row->key) == self->file)
			return key_low(row->key);
	return 1;
}

static void add_line(struct source_view *self, const struct tally *costs, uint32_t line)
{
	struct tally_row cost = tally_find(costs, key_pair(self->file, line));
	ARRAY_PUSH(self->view.list.rows,
	           {.id = line,
	            .subject = {self->view.subject.function, self->file, line},
	            .self = cost.self,
	            .total = cost.total,
	            .text = source_line(&self->source, line)});
}

static void rebuild(struct view *view, struct scene *scene)
{
	struct source_view *self = container_of(view, struct source_view, view);
	if (self->file == NONE) {
		self->file = choose_file(view, scene);
		if (self->file == NONE)
			return;
		scene_load_source(scene, self->file, &self->source);
		list_follow(&view->list, opening_line(self, scene));
		view->list.centres = true;
	}

	AUTO_TALLY struct tally costs = query_lines(scene->window, NONE);
	for (uint32_t line = 1; line <= self->source.lines.count; line++)
		add_line(self, &costs, line);

	/* Lines that the file lacks still have their counts. */
	ARRAY(uint64_t) beyond = {0};
	ARRAY_EACH (row, costs.rows)
		if (key_high(row->key) == self->file &&
		    key_low(row->key) > self->source.lines.count)
			ARRAY_PUSH(beyond, row->key);
	ARRAY_SORT(beyond, compare_leading_key);
	ARRAY_EACH (key, beyond)
		add_line(self, &costs, key_low(*key));
	ARRAY_FREE(beyond);
}

struct painter {
	const struct window *window;
	int hits_width;
};

static void paint_line(struct pen *pen, const struct row *row, void *context)
{
	const struct painter *painter = context;
	const struct window *window = painter->window;
	pen_percent(pen, window, row->self);
	if (pen->end >= 50)
		pen_percent(pen, window, row->total);
	pen_margin_reading(pen, painter->hits_width, window, row->subject);
	pen_print(pen, STYLE_DIM, "%5u  ", row->subject.line);
	pen_field(pen, pen_room(pen), heat_style(window_percent(window, row->total.weight) * 2),
	          row->text);
}

static void draw_warning(const struct source *source, struct area *area)
{
	AUTO_FREE char *warning = NULL;
	if (source->error)
		warning = string_format("Cannot read %s: %s. --source-map OLD=NEW says where it "
		                        "is, and A shows the assembly.",
		                        source->path, strerror(source->error));
	else if (source->newer)
		warning =
		        string_copy("This file is newer than the binary, so lines may have moved.");
	if (warning)
		area_take_top(area, area_paragraph(*area, STYLE_WARM, warning));
}

static void draw(struct view *view, struct scene *scene, struct area area)
{
	struct source_view *self = container_of(view, struct source_view, view);
	if (self->file == NONE) {
		const char *hint =
		        function_module(scene->window->catalog, view->subject.function)->hint;
		area_take_top(&area, 1);
		area_paragraph(
		        area, STYLE_PLAIN,
		        hint ? hint
		        : scene->window->snapshot->detailed
		                ? "This function has no line information; A shows its assembly."
		                : "Reading debug info…");
		return;
	}
	draw_warning(&self->source, &area);
	struct pen titles = area_pen(area_take_top(&area, 1), 0);
	struct painter painter = {scene->window,
	                          readings_margin_width(scene->window, self->file, titles.end)};
	pen_print(&titles, STYLE_BOLD, "  SELF%% %s%*s LINE  ", titles.end >= 50 ? "TOTAL% " : "",
	          painter.hits_width, painter.hits_width ? "HITS " : "");
	pen_put(&titles, STYLE_BOLD,
	        text_width(self->source.path) <= pen_room(&titles)
	                ? self->source.path
	                : text_basename(self->source.path));
	list_draw(&view->list, area, paint_line, &painter);
}

static void open_callee(struct selection line, struct navigator *navigator)
{
	const struct window *window = navigator->scene.window;
	AUTO_TALLY struct tally callees = query_line_callees(window, line.file, line.line);
	ARRAY_SORT(callees.rows, tally_by_total);
	if (!callees.rows.count) {
		navigator_say(navigator, STYLE_PLAIN,
		              "No samples are in a call from this line; A shows its instructions.");
		return;
	}
	uint32_t callee = key_low(callees.rows.items->key);
	bool has_lines = window->catalog->functions.items[callee].file != NONE;
	navigator_push(navigator, has_lines ? source_view_create(selection_of_function(callee))
	                                    : function_view_create(callee));
}

static bool handle(struct view *view, enum action action, struct navigator *navigator)
{
	const struct row *row = list_current(&view->list);
	if (action == ACTION_NEXT)
		list_next_hot(&view->list, false);
	else if (action == ACTION_OPEN && row)
		open_callee(row->subject, navigator);
	else
		return action == ACTION_SOURCE || action == ACTION_OPEN;
	return true;
}

static void deinit(struct view *view)
{
	source_deinit(&container_of(view, struct source_view, view)->source);
}

static const struct view_class source_class = {
        .name = "source",
        .footer = {ACTION_OPEN, ACTION_NEXT, ACTION_ASSEMBLY, ACTION_EDIT, ACTION_FILTER,
                   ACTION_COUNT_HITS},
        .searches = true,
        .rebuild = rebuild,
        .draw = draw,
        .handle = handle,
        .deinit = deinit,
};

struct view *source_view_create(struct selection subject)
{
	struct view *view = view_create(&source_class, sizeof(struct source_view), subject);
	container_of(view, struct source_view, view)->file = NONE;
	return view;
}
