/* A function's instructions among their source lines, with the cost of each. */
#include "ptop/base/text.h"
#include "ptop/symbol/disassembly.h"
#include "ptop/ui/cost_table.h"

#include <inttypes.h>
#include <string.h>

struct assembly_view {
	struct view view;
	struct disassembly code;
	ARRAY(const char *)
	captions;              /* by instruction: the source line that starts there, or NULL */
	ARRAY(uint32_t) files; /* by instruction */
	struct failure failure;
};

struct source_cache {
	struct interner paths;
	ARRAY(struct source) sources;
	ARRAY(uint32_t) files;
};

static uint32_t find_source(struct source_cache *cache, const struct scene *scene,
                            uint32_t function, const char *path)
{
	const struct catalog *catalog = scene->window->catalog;
	uint32_t index = interner_add(&cache->paths, (uintptr_t)path);
	if (index == cache->sources.count) {
		source_load(ARRAY_SLOT(cache->sources, index), path,
		            function_module(catalog, function),
		            (struct source_search){.maps = scene->source_maps});
		uint32_t file = catalog->files.count;
		while (file-- > 0 && strcmp(catalog->files.items[file], path) != 0)
			continue;
		ARRAY_PUSH(cache->files, file);
	}
	return index;
}

static void write_captions(struct assembly_view *self, const struct scene *scene)
{
	struct source_cache cache = {0};
	ARRAY_EACH (at, self->code.instructions) {
		uint32_t index =
		        at->file && at->line
		                ? find_source(&cache, scene, self->view.subject.function, at->file)
		                : NONE;
		bool starts_line =
		        index != NONE && (at == self->code.instructions.items ||
		                          at[-1].file != at->file || at[-1].line != at->line);
		const char *text =
		        starts_line ? source_line(&cache.sources.items[index], at->line) : "";
		AUTO_FREE char *caption =
		        starts_line ? string_format("%16s%s:%u  %s", "", text_basename(at->file),
		                                    at->line, text + strspn(text, " "))
		                    : NULL;
		ARRAY_PUSH(self->captions,
		           caption ? pool_string(&self->code.texts, caption) : NULL);
		ARRAY_PUSH(self->files, index == NONE ? NONE : cache.files.items[index]);
	}
	ARRAY_EACH (source, cache.sources)
		source_deinit(source);
	ARRAY_FREE(cache.sources);
	ARRAY_FREE(cache.files);
	interner_deinit(&cache.paths);
}

/* The hottest instruction of the line that the view was opened on, or else of its function. */
static void place_cursor(struct view *view, const struct scene *scene)
{
	struct selection line = view->subject.line
	                                ? view->subject
	                                : scene_hottest_line(scene, view->subject.function, NULL);
	const struct row *best = NULL;
	ARRAY_EACH (row, view->list.rows)
		if (line.file != NONE && row->subject.file == line.file &&
		    row->subject.line == line.line &&
		    (!best || row->total.weight > best->total.weight))
			best = row;
	if (best)
		list_jump_to(&view->list, (uint32_t)(best - view->list.rows.items));
	else
		list_next_hot(&view->list, true);
}

static void rebuild(struct view *view, struct scene *scene)
{
	struct assembly_view *self = container_of(view, struct assembly_view, view);
	uint32_t function = view->subject.function;
	if (!view->built && disassemble(&self->code, scene->window->catalog, function,
	                                scene->images, scene->debug_directories, &self->failure))
		write_captions(self, scene);

	AUTO_TALLY struct tally costs = query_addresses(
	        scene->window, scene->window->catalog->functions.items[function].module);
	for (uint32_t i = 0; i < self->captions.count; i++) {
		const struct instruction *at = &self->code.instructions.items[i];
		if (self->captions.items[i])
			list_add_heading(&view->list, self->captions.items[i]);
		/* A call's cost lies on its last byte. */
		struct tally_row first = tally_find(&costs, at->elf_addr);
		if (at->size > 1)
			cost_add(&first.total,
			         tally_find(&costs, at->elf_addr + at->size - 1).total);
		uint32_t file = self->files.items[i];
		ARRAY_PUSH(view->list.rows,
		           {.id = at->elf_addr,
		            .subject = {function, file, file == NONE ? 0 : at->line},
		            .index = i,
		            .self = first.own,
		            .total = first.total,
		            .text = at->text});
	}
	if (!view->built)
		place_cursor(view, scene);
}

static void paint_instruction(struct pen *pen, const struct row *row, void *context)
{
	const struct window *window = context;
	pen_percent(pen, window, row->self);
	if (pen->end >= 60) {
		pen_percent(pen, window, row->total);
		pen_print(pen, STYLE_DIM, "%8" PRIx64 "  ", row->id);
	}
	pen_field(pen, pen_room(pen), heat_style(window_percent(window, row->total.weight) * 4),
	          row->text);
}

static void draw(struct view *view, struct scene *scene, struct area area)
{
	const struct assembly_view *self = container_of(view, struct assembly_view, view);
	struct pen titles = area_pen(area_take_top(&area, 1), 0);
	if (!view->list.rows.count) {
		area_paragraph(area, STYLE_PLAIN, self->failure.message);
		return;
	}
	pen_print(&titles, STYLE_BOLD, "  SELF%% %sINSTRUCTION",
	          titles.end >= 60 ? "TOTAL%  ADDRESS  " : "");
	if (titles.end >= 80)
		pen_put_right(&titles, STYLE_DIM, "cost often lands one instruction late ");
	list_draw(&view->list, area, paint_instruction, scene->window);
}

static void follow_branch(struct assembly_view *self, const struct row *row,
                          struct navigator *navigator)
{
	uint64_t target = self->code.instructions.items[row->index].target_elf_addr;
	const struct catalog *catalog = navigator->scene.window->catalog;
	uint32_t module = catalog->functions.items[row->subject.function].module;
	ARRAY_EACH (other, self->view.list.rows) {
		if (target && other->id == target) {
			list_jump_to(&self->view.list,
			             (uint32_t)(other - self->view.list.rows.items));
			return;
		}
	}
	for (uint32_t i = 0; target && i < catalog->locations.count; i++) {
		if (catalog->locations.items[i].module == module &&
		    catalog->locations.items[i].symbol_addr == target) {
			navigator_push(navigator, assembly_view_create(selection_of_function(
			                                  location_frames(catalog, i)->function)));
			return;
		}
	}
	navigator_say(
	        navigator, STYLE_PLAIN,
	        "Enter follows a direct jump, or a call that has samples; a shows the source.");
}

static bool handle(struct view *view, enum action action, struct navigator *navigator)
{
	if (action == ACTION_NEXT)
		list_next_hot(&view->list, false);
	else if (action == ACTION_OPEN && list_current(&view->list))
		follow_branch(container_of(view, struct assembly_view, view),
		              list_current(&view->list), navigator);
	else
		return action == ACTION_ASSEMBLY || action == ACTION_OPEN;
	return true;
}

static void deinit(struct view *view)
{
	struct assembly_view *self = container_of(view, struct assembly_view, view);
	disassembly_deinit(&self->code);
	ARRAY_FREE(self->captions);
	ARRAY_FREE(self->files);
}

static const struct view_class assembly_class = {
        .name = "assembly",
        .footer = {ACTION_OPEN, ACTION_NEXT, ACTION_SOURCE, ACTION_EDIT, ACTION_FILTER},
        .searches = true,
        .rebuild = rebuild,
        .draw = draw,
        .handle = handle,
        .deinit = deinit,
};

struct view *assembly_view_create(struct selection subject)
{
	return view_create(&assembly_class, sizeof(struct assembly_view), subject);
}
