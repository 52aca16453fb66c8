/* The first screen: functions, with their hottest inlined callees under them. */
#include "ptop/ui/cost_table.h"

#include <string.h>

/* A function, and the rows that stand under it. */
struct family {
	const struct outline_row *rows;
	uint32_t count;
	const char *sort_text;
};

static bool has_flat_rows(const struct scene *scene)
{
	return scene->inline_rows || scene->window->lens.taming.grouping != GROUP_FUNCTIONS;
}

static struct outline list_flat(const struct scene *scene)
{
	AUTO_TALLY struct tally functions = query_functions(scene->window);
	ARRAY_SORT(functions.rows, scene->sort == SORT_TOTAL ? tally_by_total : tally_by_self);
	struct outline outline = {0};
	ARRAY_EACH (row, functions.rows)
		ARRAY_PUSH(outline.rows, {.function = key_low(row->key),
		                          .host = NONE,
		                          .self = row->self,
		                          .total = row->total});
	return outline;
}

static int compare_families(const void *left, const void *right)
{
	const struct family *a = left, *b = right;
	int order = strcmp(a->sort_text, b->sort_text);
	return order ? order : COMPARE(a->rows, b->rows);
}

static bool family_passes(const struct view *view, const struct catalog *catalog,
                          const struct family *family)
{
	for (uint32_t i = 0; i < family->count; i++)
		if (view_passes(view, catalog->functions.items[family->rows[i].function].name))
			return true;
	return view_passes(view, function_module(catalog, family->rows->function)->name);
}

static void add_family(struct list *list, const struct family *family)
{
	for (const struct outline_row *row = family->rows; row < family->rows + family->count;
	     row++)
		ARRAY_PUSH(list->rows, {
		                               .id = key_pair(row->host, row->function),
		                               .subject = selection_of_function(row->function),
		                               .self = row->self,
		                               .total = row->total,
		                               .branch = row->host == NONE ? NULL
		                                         : row->last       ? " └ "
		                                                           : " ├ ",
		                       });
}

static void rebuild(struct view *view, struct scene *scene)
{
	const struct catalog *catalog = scene->window->catalog;
	struct outline outline = has_flat_rows(scene)
	                                 ? list_flat(scene)
	                                 : query_outline(scene->window, scene->sort == SORT_TOTAL);
	ARRAY(struct family) families = {0};
	ARRAY_EACH (row, outline.rows) {
		if (row->host == NONE || !families.count)
			ARRAY_PUSH(families,
			           {row, 0,
			            scene->sort == SORT_NAME
			                    ? catalog->functions.items[row->function].name
			                    : function_module(catalog, row->function)->name});
		ARRAY_LAST(families).count++;
	}
	if (scene->sort >= SORT_NAME)
		ARRAY_SORT(families, compare_families);
	ARRAY_EACH (family, families)
		if (family_passes(view, catalog, family))
			add_family(&view->list, family);
	ARRAY_FREE(families);
	ARRAY_FREE(outline.rows);
}

static void draw(struct view *view, struct scene *scene, struct area area)
{
	static const char *const subjects[] = {[GROUP_MODULES] = "GROUP", [GROUP_FILES] = "FILE"};
	cost_table_draw(view, scene, area,
	                (struct cost_table){
	                        .sorted_by = scene->sort,
	                        .bars_show_total = scene->sort == SORT_TOTAL,
	                        .has_trends = true,
	                        .innermost = has_flat_rows(scene),
	                        .subject = subjects[scene->window->lens.taming.grouping],
	                });
}

static const struct view_class functions_class = {
        .name = "Functions",
        .footer = {ACTION_OPEN, ACTION_SOURCE, ACTION_FILTER, ACTION_FREEZE, ACTION_SAVE,
                   ACTION_RESET, ACTION_FLAME, ACTION_TREE, ACTION_THREADS, ACTION_HISTORY},
        .is_main = true,
        .rebuild = rebuild,
        .draw = draw,
};

struct view *functions_view_create(void)
{
	return view_create(&functions_class, sizeof(struct view), NO_SELECTION);
}
