/* The call tree, from the roots down or from the hot functions up. */
#include "ptop/profile/call_tree.h"
#include "ptop/ui/cost_table.h"

#define MAX_ROWS 20000
#define INDENT 2

struct tree_view {
	struct view view;
	bool bottom_up, settled;
	struct call_tree tree;
	struct interner paths;
	ARRAY(bool) open;     /* by path */
	bool *leads_to_match; /* by node, under a filter */
};

static bool is_open(const struct tree_view *self, uint32_t node)
{
	uint32_t index = interner_find(&self->paths, self->tree.nodes.items[node].path);
	return index == NONE ? self->leads_to_match && self->leads_to_match[node]
	                     : self->open.items[index];
}

static void set_open(struct tree_view *self, uint32_t node, bool open)
{
	*ARRAY_SLOT(self->open, interner_add(&self->paths, self->tree.nodes.items[node].path)) =
	        open;
}

static bool matches(const struct tree_view *self, const struct catalog *catalog, uint32_t node)
{
	return view_passes(&self->view,
	                   catalog->functions.items[self->tree.nodes.items[node].function].name);
}

static bool has_several_children(const struct call_tree *tree, uint32_t node)
{
	return tree->nodes.items[tree->nodes.items[node].first_child].next_sibling != 0;
}

/* An only child is not indented, so that long chains of calls stay on the screen. */
static void add_children(struct tree_view *self, const struct catalog *catalog, uint32_t parent,
                         int indent, bool under_match)
{
	struct list *list = &self->view.list;
	uint32_t first = call_tree_order(&self->tree, parent, NULL);
	bool forks = has_several_children(&self->tree, parent);
	indent += parent && forks ? INDENT : 0;
	for (uint32_t child = first; child && list->rows.count < MAX_ROWS;
	     child = self->tree.nodes.items[child].next_sibling) {
		const struct call_node *node = &self->tree.nodes.items[child];
		bool shown = under_match || matches(self, catalog, child);
		if (!shown && !self->leads_to_match[child])
			continue;
		bool open = node->first_child && is_open(self, child);
		const char *sign = !node->first_child ? " " : open ? "▾" : "▸";
		ARRAY_PUSH(list->rows, {.id = node->path,
		                        .subject = selection_of_function(node->function),
		                        .index = child,
		                        .self = node->self,
		                        .total = node->total,
		                        .branch = list_text(list, "%*s%s %s", indent, "", sign,
		                                            node->recursive ? "↻ " : "")});
		bool starts_chain = forks && !has_several_children(&self->tree, child);
		if (open)
			add_children(self, catalog, child, indent + (starts_chain ? INDENT : 0),
			             shown);
	}
}

static void list_rows(struct tree_view *self, const struct catalog *catalog)
{
	list_clear(&self->view.list);
	add_children(self, catalog, 0, 0, !self->leads_to_match);
	list_settle(&self->view.list);
}

static void open_hot_path(struct tree_view *self, uint32_t node)
{
	const struct call_node *nodes = self->tree.nodes.items;
	uint32_t end = call_tree_descend(&self->tree, node, HOT_PATH_SHARE);
	for (uint32_t step = end; step != nodes[node].parent; step = nodes[step].parent)
		if (nodes[step].first_child)
			set_open(self, step, true);
	list_follow(&self->view.list, nodes[end].path);
}

static void find_matches(struct tree_view *self, const struct catalog *catalog)
{
	free(self->leads_to_match);
	self->leads_to_match =
	        self->view.pattern[0] ? allocate(self->tree.nodes.count, sizeof(bool)) : NULL;
	if (!self->leads_to_match || self->bottom_up)
		return;
	AUTO_FREE bool *wanted = view_passing_functions(&self->view, catalog);
	for (uint32_t node = self->tree.nodes.count - 1; node > 0; node--)
		if (self->leads_to_match[node] || wanted[self->tree.nodes.items[node].function])
			self->leads_to_match[self->tree.nodes.items[node].parent] = true;
}

/* Callers open on the function that was selected; the tree, on its hot path. */
static void open_at_first(struct tree_view *self)
{
	uint32_t start = 0;
	for (uint32_t child = self->tree.nodes.items->first_child; self->bottom_up && child;
	     child = self->tree.nodes.items[child].next_sibling)
		if (self->tree.nodes.items[child].function == self->view.subject.function)
			start = child;
	if (!self->bottom_up)
		open_hot_path(self, 0);
	else if (start)
		set_open(self, start, true);
	if (start)
		list_follow(&self->view.list, self->tree.nodes.items[start].path);
}

static void rebuild(struct view *view, struct scene *scene)
{
	struct tree_view *self = container_of(view, struct tree_view, view);

	ARRAY_FREE(self->tree.nodes);
	self->tree = self->bottom_up ? call_tree_bottom_up(scene->window)
	                             : call_tree_top_down(scene->window);
	find_matches(self, scene->window->catalog);
	if (!self->settled)
		open_at_first(self);
	/* Paths change when inlined calls arrive, and close what was open. */
	self->settled |= self->tree.nodes.count > 1 && scene->window->snapshot->detailed;
	list_rows(self, scene->window->catalog);
}

static void draw(struct view *view, struct scene *scene, struct area area)
{
	bool bottom_up = container_of(view, struct tree_view, view)->bottom_up;
	cost_table_draw(view, scene, area,
	                (struct cost_table){.sorted_by = SORT_TOTAL,
	                                    .bars_show_total = true,
	                                    .subject = bottom_up ? "FUNCTION, THEN ITS CALLERS"
	                                                         : "FUNCTION, THEN ITS CALLEES"});
}

static bool handle(struct view *view, enum action action, struct navigator *navigator)
{
	struct tree_view *self = container_of(view, struct tree_view, view);
	const struct row *row = list_current(&view->list);
	if (!row)
		return false;
	const struct call_node *node = &self->tree.nodes.items[row->index];
	bool open = node->first_child && is_open(self, row->index);
	list_follow(&view->list, row->id);

	if (action == ACTION_HOT_PATH)
		open_hot_path(self, row->index);
	else if (action == ACTION_TOGGLE || (action == ACTION_LEFT && open) ||
	         (action == ACTION_RIGHT && node->first_child && !open))
		set_open(self, row->index, !open);
	else if (action == ACTION_RIGHT && open)
		list_follow(&view->list, self->tree.nodes.items[node->first_child].path);
	else if (action == ACTION_LEFT && node->parent)
		list_follow(&view->list, self->tree.nodes.items[node->parent].path);
	else
		return false;
	list_rows(self, navigator->scene.window->catalog);
	return true;
}

static void deinit(struct view *view)
{
	struct tree_view *self = container_of(view, struct tree_view, view);
	ARRAY_FREE(self->tree.nodes);
	ARRAY_FREE(self->open);
	interner_deinit(&self->paths);
	free(self->leads_to_match);
}

#define TREE_CLASS(title)                                                                          \
	{                                                                                          \
		.name = (title), .footer = {ACTION_HOT_PATH, ACTION_TOGGLE, ACTION_OPEN,           \
		                            ACTION_SOURCE,   ACTION_FILTER, ACTION_FREEZE},        \
		.is_main = true, .rebuild = rebuild, .draw = draw, .handle = handle,               \
		.deinit = deinit,                                                                  \
	}

static const struct view_class tree_class = TREE_CLASS("Tree");
static const struct view_class callers_class = TREE_CLASS("Tree of callers");

struct view *tree_view_create(struct selection subject, bool bottom_up)
{
	struct view *view = view_create(bottom_up ? &callers_class : &tree_class,
	                                sizeof(struct tree_view), subject);
	container_of(view, struct tree_view, view)->bottom_up = bottom_up;
	return view;
}
