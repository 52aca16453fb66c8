/* One function: who calls it, what it calls, with inlined calls as a tree, and its hot lines. */
#include "ptop/base/text.h"
#include "ptop/ui/cost_table.h"

#include <string.h>

#define MAX_LINES 12
#define MIN_SHARE 0.002 /* of the function's total, for a row deep in the inline tree */

enum pane {
	PANE_CALLERS = 1,
	PANE_CALLEES,
	PANE_LINES
};

static uint64_t row_id(enum pane pane, uint64_t key)
{
	return key * 4 + pane;
}

static void add_callers(struct view *view, const struct window *window)
{
	AUTO_TALLY struct tally callers = query_callers(window, view->subject.function);
	ARRAY_SORT(callers.rows, tally_by_total);
	bool inlined = window->catalog->functions.items[view->subject.function].inlined;
	list_add_heading(&view->list, !callers.rows.count ? "No callers: stacks start here"
	                              : inlined           ? "Inlined into"
	                                                  : "Callers");
	ARRAY_EACH (row, callers.rows)
		if (view_passes(view, window->catalog->functions.items[row->key].name))
			ARRAY_PUSH(view->list.rows,
			           {.id = row_id(PANE_CALLERS, row->key),
			            .subject = selection_of_function(key_low(row->key)),
			            .self = row->own,
			            .total = row->total});
}

/* A callee, with its place in the tally, by which its own callees name it. */
struct callee {
	struct tally_row row;
	uint32_t number;
};

static int by_parent_then_total(const void *left, const void *right)
{
	const struct callee *a = left, *b = right;
	int order = COMPARE(key_high(a->row.key), key_high(b->row.key));
	return order ? order : tally_by_total(&a->row, &b->row);
}

struct branching {
	struct view *view;
	const struct catalog *catalog;
	ARRAY(struct callee) callees;
	double least_weight;
};

static void add_branch(const struct branching *tree, uint32_t parent, uint64_t parent_id,
                       const char *stem)
{
	struct list *list = &tree->view->list;
	const struct callee *end = tree->callees.items + tree->callees.count;
	double least_weight = parent == NONE ? 0 : tree->least_weight;
	for (const struct callee *callee = tree->callees.items; callee < end; callee++) {
		if (key_high(callee->row.key) != parent || callee->row.total.weight < least_weight)
			continue;
		uint32_t function = key_low(callee->row.key);
		bool last = callee + 1 == end || key_high(callee[1].row.key) != parent ||
		            callee[1].row.total.weight < least_weight;
		uint64_t id = parent_id * 1000003 + function + 1;
		if (view_passes(tree->view, tree->catalog->functions.items[function].name))
			ARRAY_PUSH(list->rows,
			           {.id = row_id(PANE_CALLEES, id),
			            .subject = selection_of_function(function),
			            .self = callee->row.self,
			            .total = callee->row.total,
			            .branch = list_text(list, "%s%s", stem, last ? "└ " : "├ ")});
		if (callee->row.total.weight >= tree->least_weight)
			add_branch(tree, callee->number, id,
			           list_text(list, "%s%s", stem, last ? "  " : "│ "));
	}
}

static void add_callees(struct view *view, const struct window *window)
{
	AUTO_TALLY struct tally callees = query_callees(window, view->subject.function);
	struct branching tree = {.view = view, .catalog = window->catalog};
	ARRAY_EACH (row, callees.rows) {
		ARRAY_PUSH(tree.callees, {*row, tree.callees.count});
		tree.least_weight += key_high(row->key) == NONE ? MIN_SHARE * row->total.weight : 0;
	}
	ARRAY_SORT(tree.callees, by_parent_then_total);
	if (tree.callees.count) {
		list_add_heading(&view->list, "Callees");
		add_branch(&tree, NONE, 0, "");
	}
	ARRAY_FREE(tree.callees);
}

static void add_lines(struct view *view, struct scene *scene)
{
	AUTO_TALLY struct tally lines = query_lines(scene->window, view->subject.function);
	ARRAY_SORT(lines.rows, tally_by_total);
	lines.rows.count = MIN(lines.rows.count, MAX_LINES);
	if (lines.rows.count)
		list_add_heading(&view->list, "Hot lines");
	ARRAY_EACH (row, lines.rows) {
		struct selection line = {view->subject.function, key_high(row->key),
		                         key_low(row->key)};
		const char *text = source_line(scene_source(scene, line.file), line.line);
		ARRAY_PUSH(view->list.rows,
		           {.id = row_id(PANE_LINES, row->key),
		            .subject = line,
		            .self = row->self,
		            .total = row->total,
		            .text = list_text(
		                    &view->list, "%s:%-5u %s",
		                    text_basename(scene->window->catalog->files.items[line.file]),
		                    line.line, text + strspn(text, " "))});
	}
}

static void rebuild(struct view *view, struct scene *scene)
{
	AUTO_TALLY struct tally functions = query_functions(scene->window);
	struct tally_row own = tally_find(&functions, view->subject.function);
	ARRAY_PUSH(view->list.rows,
	           {.subject = view->subject, .self = own.own, .total = own.total});
	add_callers(view, scene->window);
	add_callees(view, scene->window);
	add_lines(view, scene);
}

static void draw(struct view *view, struct scene *scene, struct area area)
{
	cost_table_draw(view, scene, area,
	                (struct cost_table){.sorted_by = SORT_COUNT, .bars_show_total = true});
}

static const struct view_class function_class = {
        .footer = {ACTION_OPEN, ACTION_NEXT, ACTION_SOURCE, ACTION_ASSEMBLY, ACTION_FREEZE,
                   ACTION_COUNT_HITS, ACTION_TIME_CALLS},
        .rebuild = rebuild,
        .draw = draw,
};

struct view *function_view_create(uint32_t function)
{
	return view_create(&function_class, sizeof(struct view), selection_of_function(function));
}
