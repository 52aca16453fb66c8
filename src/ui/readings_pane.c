#include "ptop/ui/readings_pane.h"

#include "ptop/base/figure.h"
#include "ptop/profile/reading_words.h"

#include <math.h>

#define ROOM_FOR_NAME 14
#define NARROW_MARGIN 13
#define WIDE_MARGIN 31

const struct reading *readings_find(const struct snapshot *snapshot, const struct catalog *catalog,
                                    struct selection subject)
{
	ARRAY_EACH (reading, snapshot->readings.list)
		if (subject.file != NONE
		            ? reading_is_of_line(reading, catalog, subject.file, subject.line)
		            : subject.function != NONE &&
		                      reading_is_of_function(reading, catalog, subject.function))
			return reading;
	return NULL;
}

void pen_reading(struct pen *pen, const struct window *window, struct selection subject)
{
	const struct reading *reading = readings_find(window->snapshot, window->catalog, subject);
	for (int in_full = 1; reading && in_full >= 0; in_full--) {
		AUTO_FREE char *brief = reading_brief(reading, &window->snapshot->run, in_full);
		AUTO_FREE char *spaced = string_format("  %s ", brief);
		if (pen_room(pen) - text_width(spaced) >= ROOM_FOR_NAME) {
			pen_put_right(pen, STYLE_ACCENT, spaced);
			return;
		}
	}
}

int readings_margin_width(const struct window *window, uint32_t file, int screen_width)
{
	ARRAY_EACH (reading, window->snapshot->readings.list)
		if (reading_is_at(reading, window->catalog, file, reading->line))
			return screen_width >= 100 ? WIDE_MARGIN : NARROW_MARGIN;
	return 0;
}

void pen_margin_reading(struct pen *pen, int width, const struct window *window,
                        struct selection line)
{
	struct pen margin = {pen->canvas, pen->x, pen->y, MIN(pen->x + width - 1, pen->end)};
	pen->x += width;
	ARRAY_EACH (reading, window->snapshot->readings.list) {
		if (width && reading_is_at(reading, window->catalog, line.file, line.line)) {
			AUTO_FREE char *brief = reading_brief(reading, &window->snapshot->run,
			                                      width == WIDE_MARGIN);
			pen_put_right(&margin, STYLE_ACCENT, brief);
			return;
		}
	}
}

/* A cell for each doubling of the time. */
static void draw_histogram(struct pen *pen, const struct call_times *times)
{
	struct class_range range = call_times_range(times);
	if (!range.most || pen_room(pen) < (int)(range.end - range.first) + 18)
		return;
	pen_print(pen, STYLE_DIM, "   %s ",
	          figure_duration((double)call_times_class_start_ns(times, range.first)).text);
	for (unsigned index = range.first; index < range.end; index++)
		pen_level(pen, STYLE_ACCENT, (double)times->classes[index] / (double)range.most);
	pen_print(pen, STYLE_DIM, " %s", figure_duration(exp2(range.end)).text);
}

/* Returns the lines that it needs, and draws on those that the area has. */
static int draw_reading(struct area area, const struct reading *reading, const struct run_info *run,
                        bool with_note)
{
	AUTO_FREE char *title = reading_title(reading, area.canvas->width / 3);
	AUTO_FREE char *summary = reading_summary(reading, run);
	AUTO_FREE char *text = string_format("%s: %s", title, summary);
	AUTO_FREE char *times = reading_times(reading);
	int height = area_paragraph(
	        area, reading->kind == READING_REFUSED ? STYLE_WARM : STYLE_PLAIN, text);
	area_take_top(&area, height);
	if (times) {
		struct pen pen = area_pen(area_take_top(&area, 1), 0);
		pen_print(&pen, STYLE_PLAIN, "   %s", times);
		draw_histogram(&pen, &reading->times);
		height++;
	}
	if (with_note && reading_has_hits(reading) && reading->note[0])
		height += area_paragraph(area, STYLE_DIM, reading->note);
	return height;
}

static int draw_readings(struct area area, const struct snapshot *snapshot, bool with_notes)
{
	int height = 0;
	ARRAY_EACH (reading, snapshot->readings.list) {
		int lines = draw_reading(area, reading, &snapshot->run, with_notes);
		area_take_top(&area, lines);
		height += lines;
	}
	return height;
}

void readings_pane_draw(const struct snapshot *snapshot, struct area *area)
{
	int most = area->height * 2 / 5;
	if (!snapshot->readings.list.count || most < 2)
		return;
	struct area nowhere = {area->canvas, 0, 0};
	bool with_notes = draw_readings(nowhere, snapshot, true) < most;
	struct area pane =
	        area_take_bottom(area, MIN(1 + draw_readings(nowhere, snapshot, with_notes), most));
	struct pen rule = area_pen(area_take_top(&pane, 1), 0);
	pen_put(&rule, STYLE_DIM, " ── ");
	pen_put(&rule, STYLE_BOLD, "Counts ");
	pen_fill(&rule, STYLE_DIM, "─");
	draw_readings(pane, snapshot, with_notes);
}
