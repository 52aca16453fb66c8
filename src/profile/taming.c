#include "ptop/profile/taming.h"

#include "ptop/base/interner.h"
#include "ptop/base/pool.h"
#include "ptop/base/short_name.h"
#include "ptop/base/text.h"

#include <string.h>

struct tamed {
	struct catalog catalog;
	struct pool names;
	uint32_t *leaves; /* by node; NULL unless libraries are folded */
};

static bool is_library_function(const struct catalog *catalog, uint32_t number)
{
	const struct function *function = &catalog->functions.items[number];
	const struct module *module = &catalog->modules.items[function->module];
	if (module->kind == MODULE_KIND_KERNEL || module_is_system_library(module))
		return true;
	return function->file != NONE && path_is_system(catalog->files.items[function->file]);
}

/* Returns, by location, whether any frame is the program's own; those after the last such go. */
static bool *trim_library_frames(struct catalog *catalog)
{
	AUTO_FREE bool *library = allocate(catalog->functions.count, sizeof *library);
	for (uint32_t i = 0; i < catalog->functions.count; i++)
		library[i] = is_library_function(catalog, i);

	bool *own = allocate(catalog->locations.count, sizeof *own);
	for (uint32_t i = 0; i < catalog->locations.count; i++) {
		uint16_t count = catalog->locations.items[i].frame_count;
		while (count && library[location_frames(catalog, i)[count - 1].function])
			count--;
		own[i] = count > 0;
		if (count)
			catalog->locations.items[i].frame_count = count;
	}
	return own;
}

static void fold_libraries(struct window *window, struct tamed *tamed)
{
	const struct stack_node *nodes = window->counts->nodes.items;
	AUTO_FREE bool *own = trim_library_frames(&tamed->catalog);
	tamed->leaves = allocate(window->counts->nodes.count, sizeof *tamed->leaves);
	for (uint32_t node = 0; node < window->counts->nodes.count; node++) {
		uint32_t above =
		        nodes[node].parent == NONE ? node : tamed->leaves[nodes[node].parent];
		uint32_t location = nodes[above].location;
		bool above_is_code =
		        tamed->catalog.locations.items[location].module != MODULE_MARKERS;
		tamed->leaves[node] =
		        !own[nodes[node].location] && own[location] && above_is_code ? above : node;
		if (tamed->leaves[node] != node) {
			cost_add(&window->self[above], window->self[node]);
			window->self[node] = (struct cost){0};
		}
	}
}

/* Renames the function after its group, and returns what its group is known by. */
static uint64_t regroup(struct tamed *tamed, struct function *function, struct taming taming)
{
	const struct module *module = &tamed->catalog.modules.items[function->module];
	AUTO_FREE char *name = NULL;
	if (taming.grouping != GROUP_FUNCTIONS && module->kind != MODULE_KIND_NONE) {
		bool by_file = taming.grouping == GROUP_FILES && function->file != NONE;
		name = by_file ? text_clean(tamed->catalog.files.items[function->file])
		               : string_copy(module->name);
		*function = (struct function){.module = function->module,
		                              .file = by_file ? function->file : NONE};
	} else if (taming.merge_templates && strchr(function->name, '<')) {
		name = short_name_without_templates(function->name);
	} else {
		return UINT64_MAX;
	}
	function->signature = function->name = pool_string(&tamed->names, name);
	function->name =
	        taming.grouping == GROUP_FILES ? text_basename(function->name) : function->name;
	return key_pair(function->module << 1 | function->inlined,
	                pool_number(function->signature));
}

static void merge_functions(struct tamed *tamed, struct taming taming)
{
	struct catalog *catalog = &tamed->catalog;
	AUTO_FREE uint32_t *merged = allocate(catalog->functions.count, sizeof *merged);
	AUTO_FREE uint32_t *firsts = allocate(catalog->functions.count, sizeof *firsts);
	struct interner groups = {0};
	for (uint32_t i = 0; i < catalog->functions.count; i++) {
		uint64_t key = regroup(tamed, &catalog->functions.items[i], taming);
		uint32_t known = groups.keys.count,
		         group = key == UINT64_MAX ? NONE : interner_add(&groups, key);
		if (group == known)
			firsts[group] = i;
		merged[i] = group == NONE ? i : firsts[group];
	}
	ARRAY_EACH (frame, catalog->frames)
		frame->function = merged[frame->function];
	interner_deinit(&groups);
}

void taming_apply(struct window *window)
{
	struct taming taming = window->lens.taming;
	if (taming.grouping == GROUP_FUNCTIONS && !taming.merge_templates && !taming.fold_libraries)
		return;
	window->tamed = NEW(struct tamed);
	catalog_copy(&window->tamed->catalog, window->catalog);
	window->catalog = &window->tamed->catalog;
	if (taming.fold_libraries)
		fold_libraries(window, window->tamed);
	if (taming.grouping != GROUP_FUNCTIONS || taming.merge_templates)
		merge_functions(window->tamed, taming);
}

void taming_release(struct tamed *tamed)
{
	if (!tamed)
		return;
	catalog_deinit(&tamed->catalog);
	pool_deinit(&tamed->names);
	free(tamed->leaves);
	free(tamed);
}

uint32_t taming_leaf(const struct window *window, uint32_t node)
{
	return window->tamed && window->tamed->leaves ? window->tamed->leaves[node] : node;
}
