/* A flame graph, with its roots at the top. Children are in order of name, so that it holds still
 * while their weights change. */
#include "ptop/base/short_name.h"
#include "ptop/profile/call_tree.h"
#include "ptop/ui/cost_table.h"

#include <math.h>
#include <stdio.h>

#define TRUNK_SHARE 0.9 /* the first selection goes down while a child has this much */

struct box {
	uint32_t node;
	int depth, left, right;
};

struct flame_view {
	struct view view;
	struct call_tree tree;
	uint64_t zoomed_path, selected_path;
	uint32_t zoomed, selected;
	ARRAY(struct box) boxes; /* as last laid out */
	int width, first_depth;
	struct cost matched;
};

static uint32_t find_path(const struct call_tree *tree, uint64_t path, uint32_t fallback)
{
	ARRAY_EACH (node, tree->nodes)
		if (node->path == path && node->total.weight > 0)
			return (uint32_t)(node - tree->nodes.items);
	return fallback;
}

static bool matches(const struct flame_view *self, const struct catalog *catalog, uint32_t node)
{
	return node && self->view.pattern[0] &&
	       view_passes(&self->view,
	                   catalog->functions.items[self->tree.nodes.items[node].function].name);
}

static void select_node(struct flame_view *self, uint32_t node)
{
	self->selected = node;
	self->selected_path = self->tree.nodes.items[node].path;
	self->view.subject = selection_of_function(self->tree.nodes.items[node].function);
}

static uint64_t match_key(const struct step *step, const void *context)
{
	return ((const bool *)context)[step->frame->function] ? 0 : TALLY_SKIP;
}

/* From the stacks, not the tree: folding takes a function out of its recursion. */
static struct cost sum_matches(const struct view *view, const struct window *window)
{
	const struct catalog *catalog = window->catalog;
	AUTO_FREE bool *wanted = view_passing_functions(view, catalog);
	AUTO_TALLY struct tally matched =
	        tally_create(window, (struct tally_rule){match_key, wanted, true});
	return tally_find(&matched, 0).total;
}

static void rebuild(struct view *view, struct scene *scene)
{
	struct flame_view *self = container_of(view, struct flame_view, view);
	ARRAY_FREE(self->tree.nodes);
	self->tree = call_tree_top_down(scene->window);
	self->boxes.count = 0;
	self->zoomed = find_path(&self->tree, self->zoomed_path, 0);
	/* Paths change when inlined calls arrive. */
	uint32_t selected =
	        self->selected_path ? find_path(&self->tree, self->selected_path, NONE) : NONE;
	select_node(self, selected == NONE
	                          ? call_tree_descend(&self->tree, self->zoomed, TRUNK_SHARE)
	                          : selected);
	if (view->pattern[0])
		self->matched = sum_matches(view, scene->window);
}

static void place(struct flame_view *self, const struct catalog *catalog, uint32_t node, int depth,
                  double left, double scale)
{
	const struct call_node *nodes = self->tree.nodes.items;
	struct box box = {node, depth, (int)lround(left),
	                  (int)lround(left + nodes[node].total.weight * scale)};
	if (box.right <= box.left || nodes[node].total.weight * scale < 0.5)
		return;
	ARRAY_PUSH(self->boxes, box);
	for (uint32_t child = call_tree_order(&self->tree, node, catalog); child;
	     child = nodes[child].next_sibling) {
		place(self, catalog, child, depth + 1, left, scale);
		left += nodes[child].total.weight * scale;
	}
}

/* Returns the selected box; if the selection is too narrow to have one, its nearest ancestor's. */
static const struct box *lay_out(struct flame_view *self, const struct catalog *catalog)
{
	const struct call_node *nodes = self->tree.nodes.items;
	int depth = 0;
	for (uint32_t node = self->zoomed; node; node = nodes[node].parent)
		depth++;
	self->boxes.count = 0;
	for (uint32_t node = self->zoomed, above = 1; node; node = nodes[node].parent, above++)
		ARRAY_PUSH(self->boxes, {nodes[node].parent, depth - (int)above, 0, self->width});
	place(self, catalog, self->zoomed, depth, 0,
	      self->width / MAX(nodes[self->zoomed].total.weight, 1e-9));

	for (uint32_t node = self->selected; node != NONE; node = nodes[node].parent) {
		ARRAY_EACH (box, self->boxes) {
			if (box->node == node) {
				select_node(self, node);
				return box;
			}
		}
	}
	return NULL;
}

static enum style box_style(const struct flame_view *self, const struct catalog *catalog,
                            uint32_t node)
{
	uint32_t function = self->tree.nodes.items[node].function;
	if (matches(self, catalog, node))
		return STYLE_FLAME_MATCH;
	if (node && catalog->functions.items[function].inlined)
		return STYLE_FLAME_INLINED;
	return node && function_module(catalog, function)->kind == MODULE_KIND_PROGRAM
	               ? STYLE_FLAME
	               : STYLE_FLAME_OTHER;
}

/* The box's edge says what colour does: [ for inlined, * for a match, > for the selection. */
static void draw_box(const struct flame_view *self, const struct catalog *catalog,
                     const struct box *box, struct area area)
{
	struct pen pen = area_pen(area, box->depth - self->first_depth);
	pen.x = box->left;
	pen.end = MIN(pen.end, box->right);
	struct pen whole = pen;
	enum style style = box_style(self, catalog, box->node);
	const char *name =
	        box->node
	                ? catalog->functions.items[self->tree.nodes.items[box->node].function].name
	                : "all";
	pen_put(&pen, style,
	        box->node == self->selected    ? "›"
	        : style == STYLE_FLAME_MATCH   ? "*"
	        : style == STYLE_FLAME_INLINED ? "["
	                                       : "│");
	AUTO_FREE char *fitted = short_name_fit(name, pen_room(&pen));
	pen_field(&pen, pen_room(&pen), style, pen_room(&pen) >= 3 ? fitted : "");
	if (box->node == self->selected)
		pen_select(whole);
}

static void draw_summary(const struct flame_view *self, const struct window *window, struct pen pen)
{
	const struct call_node *node = &self->tree.nodes.items[self->selected];
	char matched[48] = "";
	if (self->view.pattern[0])
		snprintf(matched, sizeof matched, "  matches: %.1f%% ",
		         window_percent(window, self->matched.weight));
	pen_put_right(&pen, STYLE_ACCENT, matched);
	pen_print(&pen, STYLE_BOLD, " %.1f%%", window_percent(window, node->total.weight));
	if (has_error_bars(window))
		pen_print(&pen, STYLE_BOLD, " ±%.1f", window_error_percent(window, node->total));
	pen_print(&pen, STYLE_PLAIN, "  self %.1f%%  ", window_percent(window, node->self.weight));
	if (self->selected)
		pen_function(&pen, window->catalog, node->function);
}

static void draw(struct view *view, struct scene *scene, struct area area)
{
	struct flame_view *self = container_of(view, struct flame_view, view);
	self->width = area.canvas->width;
	const struct box *selected =
	        draw_if_empty(scene, area) ? NULL : lay_out(self, scene->window->catalog);
	if (!selected)
		return;
	detail_pane_draw(scene, &area, view->subject);
	draw_summary(self, scene->window, area_pen(area_take_top(&area, 1), 0));
	self->first_depth = MAX(
	        CLAMP(self->first_depth, selected->depth - area.height / 3, selected->depth - 1),
	        0);
	ARRAY_EACH (box, self->boxes)
		draw_box(self, scene->window->catalog, box, area);
}

static uint32_t neighbour(struct flame_view *self, const struct catalog *catalog, int direction)
{
	const struct box *from = lay_out(self, catalog), *best = NULL;
	ARRAY_EACH (box, self->boxes)
		if (from && box->depth == from->depth && (box->left - from->left) * direction > 0 &&
		    (!best || (box->left - best->left) * direction < 0))
			best = box;
	return best ? best->node : self->selected;
}

static void zoom_to(struct flame_view *self, uint32_t node)
{
	self->zoomed = node;
	self->zoomed_path = self->tree.nodes.items[node].path;
}

/* Matches come heaviest first. One that is too narrow to see is zoomed to. */
static bool next_match(struct flame_view *self, const struct catalog *catalog)
{
	const struct call_node *nodes = self->tree.nodes.items;
	double below = matches(self, catalog, self->selected) ? nodes[self->selected].total.weight
	                                                      : INFINITY;
	uint32_t next = 0, first = 0;
	for (uint32_t i = 1; i < self->tree.nodes.count; i++) {
		bool comes_later = nodes[i].total.weight < below ||
		                   (nodes[i].total.weight == below && i > self->selected);
		bool may_be_next =
		        comes_later && (!next || nodes[i].total.weight > nodes[next].total.weight);
		bool may_be_first = !first || nodes[i].total.weight > nodes[first].total.weight;
		if ((may_be_next || may_be_first) && nodes[i].total.weight > 0 &&
		    matches(self, catalog, i)) {
			next = may_be_next ? i : next;
			first = may_be_first ? i : first;
		}
	}
	next = next ? next : first;
	if (!next)
		return false;
	select_node(self, next);
	lay_out(self, catalog);
	if (self->selected != next)
		zoom_to(self,
		        nodes[next].total.weight * self->width > nodes->total.weight ? 0 : next);
	select_node(self, next);
	return true;
}

static bool walk(struct flame_view *self, enum action action, const struct catalog *catalog)
{
	const struct call_node *nodes = self->tree.nodes.items;
	uint32_t node = self->selected, child = call_tree_heaviest_child(&self->tree, node);
	if (action == ACTION_UP)
		node = node && nodes[node].parent ? nodes[node].parent : node;
	else if (action == ACTION_DOWN)
		node = child ? child : node;
	else if (action == ACTION_LEFT || action == ACTION_RIGHT)
		node = neighbour(self, catalog, action == ACTION_LEFT ? -1 : 1);
	else if (action == ACTION_HOT_PATH || action == ACTION_LAST)
		node = call_tree_descend(&self->tree, child ? child : node, HOT_PATH_SHARE);
	else if (action == ACTION_FIRST)
		node = call_tree_heaviest_child(&self->tree, 0);
	else
		return false;
	select_node(self, node);
	return true;
}

static bool handle(struct view *view, enum action action, struct navigator *navigator)
{
	struct flame_view *self = container_of(view, struct flame_view, view);
	const struct catalog *catalog = navigator->scene.window->catalog;
	if (action == ACTION_NEXT_MATCH)
		return next_match(self, catalog);
	if ((action == ACTION_OPEN || action == ACTION_ZOOM_IN) && self->zoomed != self->selected)
		zoom_to(self, self->selected);
	else if (action == ACTION_ZOOM_OUT && self->zoomed)
		zoom_to(self, self->tree.nodes.items[self->zoomed].parent);
	else if (action == ACTION_BACK && self->zoomed)
		zoom_to(self, 0);
	else if (action == ACTION_OPEN && self->selected)
		navigator_push(navigator, source_view_create(view->subject));
	else
		return walk(self, action, catalog);
	return true;
}

static void deinit(struct view *view)
{
	struct flame_view *self = container_of(view, struct flame_view, view);
	ARRAY_FREE(self->tree.nodes);
	ARRAY_FREE(self->boxes);
}

static const struct view_class flame_class = {
        .name = "Flame",
        .footer = {ACTION_OPEN, ACTION_ZOOM_IN, ACTION_ZOOM_OUT, ACTION_SOURCE, ACTION_HOT_PATH,
                   ACTION_FILTER, ACTION_FREEZE},
        .searches = true,
        .is_main = true,
        .rebuild = rebuild,
        .draw = draw,
        .handle = handle,
        .deinit = deinit,
};

struct view *flame_view_create(void)
{
	return view_create(&flame_class, sizeof(struct flame_view), NO_SELECTION);
}
