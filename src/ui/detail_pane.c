/* The lines under a list that say more about the selected function. */
#include "ptop/base/figure.h"
#include "ptop/base/short_name.h"
#include "ptop/base/text.h"
#include "ptop/ui/cost_table.h"

#include <stdio.h>
#include <string.h>

#define LINES_FOR_PANE 10 /* a smaller area goes to the list alone */
#define LONGEST_SIGNATURE 3

static void draw_rule(struct pen pen, const struct scene *scene, uint32_t number)
{
	const struct window *window = scene->window;
	const struct function *function = &window->catalog->functions.items[number];
	char right[64] = "";
	if (function->calls)
		snprintf(right, sizeof right, " %s calls ──",
		         figure_count((double)function->calls).text);
	else if (window->lens.half_life_ns && !window->lens.taming.fold_libraries && pen.end >= 70)
		snprintf(right, sizeof right, " self in whole run %.1f%% ──",
		         query_whole_run_percent(window, number));
	pen_put_right(&pen, STYLE_DIM, right);

	AUTO_FREE char *name = short_name_fit(function->name, pen_room(&pen) * 3 / 5);
	pen_put(&pen, STYLE_DIM, " ── ");
	pen_put(&pen, STYLE_BOLD, name);
	if (function->file != NONE && function->line)
		pen_print(&pen, STYLE_PLAIN, "   %s:%u",
		          text_basename(window->catalog->files.items[function->file]),
		          function->line);
	pen_put(&pen, STYLE_DIM, " ");
	pen_fill(&pen, STYLE_DIM, "─");
}

static void draw_hottest(struct pen pen, struct scene *scene, struct selection line, double share)
{
	char right[32];
	snprintf(right, sizeof right, "  %.0f%% of self ", 100 * share);
	pen_put_right(&pen, STYLE_DIM, right);
	const char *text = source_line(scene_source(scene, line.file), line.line);
	pen_put(&pen, STYLE_DIM, " hottest line  ");
	pen_print(&pen, STYLE_PLAIN, "%s:%u   ",
	          text_basename(scene->window->catalog->files.items[line.file]), line.line);
	pen_field(&pen, pen_room(&pen), STYLE_PLAIN, text + strspn(text, " "));
}

static void draw_signature(struct area area, const char *signature)
{
	for (int line = 0; line < area.height && *signature; line++) {
		struct pen pen = area_pen(area, line);
		pen.x++;
		AUTO_FREE char *part = short_name_clip(signature, pen_room(&pen));
		if (line + 1 < area.height && strcmp(part, signature) != 0)
			part[strlen(part) - strlen("…")] = '\0';
		pen_put(&pen, STYLE_DIM, part);
		signature += MIN(strlen(part), strlen(signature));
	}
}

void detail_pane_draw(struct scene *scene, struct area *area, struct selection selection)
{
	if (area->height < LINES_FOR_PANE || selection.function == NONE)
		return;
	const struct function *function =
	        &scene->window->catalog->functions.items[selection.function];
	double share = 0;
	struct selection hottest = scene_hottest_line(scene, selection.function, &share);
	const char *note = function->note;
	if (!note && hottest.file == NONE)
		note = function_module(scene->window->catalog, selection.function)->hint;

	int width = MAX(area->canvas->width - 2, 1);
	bool name_says_all =
	        function->signature == function->name && text_width(function->name) <= width / 3;
	int signature_height =
	        name_says_all ? 0
	                      : MIN(text_width(function->signature) / width + 1,
	                            area->height >= 30 ? 2 * LONGEST_SIGNATURE : LONGEST_SIGNATURE);
	int height =
	        signature_height + (hottest.file != NONE) + paragraph_height(area->canvas, note);
	struct area pane = area_take_bottom(
	        area, 1 + CLAMP(height, area->height >= 16 ? 2 : 1, area->height / 3));

	draw_rule(area_pen(area_take_top(&pane, 1), 0), scene, selection.function);
	if (hottest.file != NONE)
		draw_hottest(area_pen(area_take_top(&pane, 1), 0), scene, hottest, share);
	if (note)
		area_paragraph(area_take_top(&pane, paragraph_height(pane.canvas, note)),
		               STYLE_PLAIN, note);
	if (signature_height)
		draw_signature(pane, function->signature);
}
