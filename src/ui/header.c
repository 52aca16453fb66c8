#include "ptop/ui/header.h"

#include "ptop/base/clock.h"
#include "ptop/base/figure.h"
#include "ptop/base/short_name.h"
#include "ptop/base/text.h"

#define SPARK_LENGTH 10

static void draw_title(const struct app *app, struct pen pen)
{
	const struct snapshot *shown = app->navigator.scene.window->snapshot;
	const struct run_info *run = &shown->run;
	const char *state = app->frozen    ? "FROZEN"
	                    : app->is_file ? "SAVED"
	                    : run->ended   ? "ENDED"
	                                   : "LIVE";
	AUTO_FREE char *clock = string_format("  %s ", figure_clock(shown->counts.end_ns).text);
	AUTO_FREE char *ending = string_format("%s%s  ", app->ending[0] ? "  " : "", app->ending);
	pen_put_right(&pen, STYLE_PLAIN, pen.end >= 40 ? clock : " ");
	pen_put_right(&pen, app->frozen ? STYLE_HOT : run->ended ? STYLE_BOLD : STYLE_GOOD, state);
	pen_put_right(&pen, STYLE_PLAIN, pen.end >= 45 ? ending : " ");
	pen_put(&pen, STYLE_BOLD, " ptop  ");

	char facts[96] = "";
	if (run->pid && pen_room(&pen) >= 30)
		text_append(facts, sizeof facts, "   pid %d", run->pid);
	if (!run->ended && run->process_count > 1 && pen_room(&pen) >= 60)
		text_append(facts, sizeof facts, "   %u processes", run->process_count);
	if (!run->ended && pen_room(&pen) >= 45)
		text_append(facts, sizeof facts, "   %u thread%s", run->thread_count,
		            run->thread_count == 1 ? "" : "s");
	AUTO_FREE char *command = short_name_clip(run->command, pen_room(&pen) - text_width(facts));
	pen_put(&pen, STYLE_PLAIN, command);
	pen_put(&pen, STYLE_DIM, facts);
}

/* CPU use, or events a second. */
static void draw_activity(const struct snapshot *snapshot, struct pen *pen)
{
	const char *unit = snapshot->run.unit;
	int64_t end_ns = snapshot->counts.end_ns;
	int64_t step_ns = snapshot->run.ended ? MAX(end_ns / SPARK_LENGTH, 1) : SECOND;
	double uses[SPARK_LENGTH], highest = *unit ? 1e-9 : 1;
	for (int i = 0; i < SPARK_LENGTH; i++) {
		int64_t to_ns = end_ns - (SPARK_LENGTH - 1 - i) * step_ns;
		uses[i] = snapshot_cpu_use(snapshot, to_ns - step_ns, to_ns);
		highest = MAX(highest, uses[i]);
	}
	if (*unit)
		pen_print(pen, STYLE_PLAIN, " %s %s/s ",
		          figure_count(1e9 *
		                       snapshot_cpu_use(snapshot, MAX(end_ns - SECOND, 0), end_ns))
		                  .text,
		          unit);
	else
		pen_print(pen, STYLE_PLAIN, " CPU %3.0f%% ",
		          100 * (snapshot->run.ended ? snapshot_cpu_use(snapshot, 0, end_ns)
		                                     : uses[SPARK_LENGTH - 1]));
	for (int i = 0; i < SPARK_LENGTH && pen->canvas->width >= (*unit ? 100 : 76); i++)
		pen_level(pen, STYLE_ACCENT, uses[i] / highest * 7 / 8);
}

static void draw_figures(const struct window *window, struct pen pen)
{
	const struct run_info *run = &window->snapshot->run;
	double cut = window_percent(window, window->cut_weight);
	AUTO_FREE char *cuts =
	        string_format("  cut%s %.1f%% ", pen.end >= 80 ? " stacks" : "", cut);
	AUTO_FREE char *lost = string_format(" lost %s ", figure_count((double)run->lost).text);
	if (pen.end >= 60 || cut >= 5)
		pen_put_right(&pen, cut >= 5 ? STYLE_WARM : STYLE_DIM, cuts);
	if (pen.canvas->width >= 60 || run->lost)
		pen_put_right(&pen, run->lost ? STYLE_WARM : STYLE_DIM, lost);

	if (run->unit[0] && (run->ended || !run->pid))
		pen_print(&pen, STYLE_PLAIN, " %s %s ", figure_count(window->sum.weight).text,
		          run->unit);
	else if (!window->counts->end_ns || !run->pid)
		pen_print(&pen, STYLE_PLAIN, " %s ", figure_duration(window->sum.weight).text);
	else
		draw_activity(window->snapshot, &pen);
	pen_print(&pen, STYLE_PLAIN, "  %s %s", run->backend,
	          run->rate_hz > 0 ? figure_rate(run->rate_hz).text : "");
	AUTO_FREE char *samples =
	        string_format("  %s samples", figure_count((double)window->samples).text);
	pen_put(&pen, STYLE_PLAIN,
	        text_width(samples) <= pen_room(&pen) && (window->samples || run->pid) ? samples
	                                                                               : "");
}

static char *describe_time(const struct lens *lens)
{
	if (lens->to_ns)
		return string_format("%.1f–%.1f s", seconds_from_ns(lens->from_ns),
		                     seconds_from_ns(lens->to_ns));
	if (lens->half_life_ns)
		return string_format("half-life %g s", seconds_from_ns(lens->half_life_ns));
	return lens->from_ns ? string_format("since %s", figure_clock(lens->from_ns).text)
	                     : string_copy("whole run");
}

static void put_setting(struct pen *pen, enum style style, const char *text)
{
	AUTO_FREE char *spaced = string_format("  %s ", text);
	if (pen_room(pen) - text_width(spaced) >= 12)
		pen_put_right(pen, style, spaced);
}

static void draw_settings(const struct navigator *navigator, struct pen *pen)
{
	const struct lens *lens = &navigator->scene.window->lens;
	const struct thread_label *thread = &lens->thread;
	struct lens stretch = window_stretch(navigator->scene.window);
	AUTO_FREE char *time = describe_time(&stretch);
	AUTO_FREE char *scope =
	        lens->scope == SCOPE_THREAD
	                ? string_format("thread %s %d", thread->name, thread->tid)
	                : string_format("process %s %d", thread->process_name, thread->pid);
	AUTO_FREE char *pattern = string_format("/%s", navigator_top(navigator)->pattern);
	put_setting(pen, lens->to_ns ? STYLE_WARM : STYLE_DIM, time);
	if (lens->wall)
		put_setting(pen, STYLE_WARM, "wall time");
	if (lens->scope != SCOPE_ALL || pen_room(pen) > 55)
		put_setting(pen, lens->scope == SCOPE_ALL ? STYLE_DIM : STYLE_WARM,
		            lens->scope == SCOPE_ALL ? "all threads" : scope);
	if (pattern[1])
		put_setting(pen, STYLE_WARM, pattern);
	if (lens->taming.merge_templates)
		put_setting(pen, STYLE_WARM, "templates merged");
	if (lens->taming.fold_libraries)
		put_setting(pen, STYLE_WARM, "libraries folded");
	if (lens->taming.grouping != GROUP_FUNCTIONS)
		put_setting(pen, STYLE_WARM,
		            lens->taming.grouping == GROUP_FILES ? "by file" : "by module");
	else if (navigator->scene.inline_rows)
		put_setting(pen, STYLE_WARM, "inlined as rows");
}

static void draw_breadcrumb(const struct navigator *navigator, struct pen pen)
{
	draw_settings(navigator, &pen);
	struct view *const *views = navigator->views.items;
	uint32_t count = navigator->views.count, first = count - 1;
	while (!views[first]->class->is_main)
		first--;
	pen_print(&pen, STYLE_BOLD, " %s", views[first]->class->name);

	uint32_t shown = (uint32_t)MAX(pen_room(&pen) / 20, 1);
	if (count - first - 1 > shown) {
		pen_put(&pen, STYLE_DIM, " › …");
		first = count - 1 - shown;
	}
	for (uint32_t i = first + 1; i < count; i++) {
		uint32_t function = views[i]->subject.function;
		const char *kind = views[i]->class->name ? views[i]->class->name : "";
		bool is_named = function != NONE &&
		                (i == first + 1 || function != views[i - 1]->subject.function);
		AUTO_FREE char *name = short_name_fit(
		        is_named ? navigator->scene.window->catalog->functions.items[function].name
		                 : "",
		        pen_room(&pen) / (int)(count - i) - 4 - text_width(kind));
		pen_put(&pen, STYLE_DIM, " › ");
		pen_print(&pen, i + 1 == count ? STYLE_BOLD : STYLE_PLAIN, "%s%s%s", name,
		          *name && *kind ? " " : "", kind);
	}
}

void header_draw(const struct app *app, struct area *area)
{
	int height = area->canvas->height;
	draw_title(app, area_pen(area_take_top(area, 1), 0));
	draw_figures(app->navigator.scene.window, area_pen(area_take_top(area, height >= 8), 0));
	draw_breadcrumb(&app->navigator, area_pen(area_take_top(area, height >= 6), 0));
}
