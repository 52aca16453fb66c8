/* Lays out the screen: the header, the view, the status and the bottom line. */
#include "ptop/base/figure.h"
#include "ptop/ui/app.h"
#include "ptop/ui/footer.h"
#include "ptop/ui/header.h"
#include "ptop/ui/readings_pane.h"

static void draw_bottom_line(const struct app *app, struct pen pen)
{
	const struct view_class *class = navigator_top(&app->navigator)->class;
	if (app->mode == MODE_FILTERING)
		prompt_draw(&app->prompt, pen, class->searches ? "Search:" : "Filter:");
	else if (app->mode == MODE_NAMING)
		prompt_draw(&app->prompt, pen,
		            pen.end >= 80 ? "Save as (.pb.gz .svg .gmon .folded .txt .json):"
		                          : "Save as:");
	else if (app->mode == MODE_ASKING_TO_QUIT)
		pen_put(&pen, STYLE_HOT,
		        pen.end >= 70 ? " The program is still running.  e end it   l let it "
		                        "finish   Esc stay"
		                      : " e end program  l let it run  Esc stay");
	else if (app->mode == MODE_TYPING)
		pen_put(&pen, STYLE_WARM, " Keys go to the program; Esc ends that.");
	else
		footer_draw(pen, class->footer,
		            app->navigator.views.count > 1
		                    ? (enum action[]){ACTION_BACK, ACTION_HELP, ACTION_NONE}
		                    : (enum action[]){ACTION_HELP, ACTION_LEAVE, ACTION_NONE},
		            class->searches);
}

static char *compose_notice(const struct app *app)
{
	const struct window *window = app->navigator.scene.window;
	if (app->latest->run.progress[0])
		return string_format("%s…", app->latest->run.progress);
	if (app->navigator.views.count > 1)
		return NULL;
	if (window->idle_threads)
		return string_format(
		        "%s idle threads, parked in one wait, are left out; t lists them.",
		        figure_count(window->idle_threads).text);
	if (window->sum.weight > 0 && window_is_mostly_waiting(window))
		return string_copy(app->latest->run.ended && !app->latest->run.wall
		                           ? "The target mostly waited, which CPU time does not "
		                             "show; --wall does."
		                           : "The target mostly waits, which CPU time does not "
		                             "show; W shows wall time.");
	return NULL;
}

static void draw_status(const struct app *app, struct area *area)
{
	const struct navigator *navigator = &app->navigator;
	AUTO_FREE char *text =
	        navigator->status[0] ? string_copy(navigator->status) : compose_notice(app);
	if (!text)
		return;
	int height = paragraph_height(area->canvas, text);
	area_paragraph(area_take_bottom(area, MIN(height, area->height / 2)),
	               navigator->status[0] ? navigator->status_style : STYLE_ACCENT, text);
}

void app_draw(struct app *app, struct canvas *canvas)
{
	struct navigator *navigator = &app->navigator;
	struct view *view = navigator_top(navigator);
	struct area area = {canvas, 0, canvas->height};
	view->fresh &= !view->class->shows_output;
	view_freshen(view, &navigator->scene);

	header_draw(app, &area);
	draw_bottom_line(app, area_pen(area_take_bottom(&area, 1), 0));
	draw_status(app, &area);
	if (!view->class->shows_output)
		readings_pane_draw(navigator->scene.window->snapshot, &area);
	view->class->draw(view, &navigator->scene, area);
}
