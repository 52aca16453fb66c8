#include "ptop/ui/canvas.h"

#include "ptop/base/memory.h"
#include "ptop/base/short_name.h"
#include "ptop/base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void canvas_reset(struct canvas *canvas, int width, int height)
{
	free(canvas->cells);
	canvas->width = width;
	canvas->height = height;
	canvas->cells = allocate((size_t)width * (size_t)height, sizeof(struct cell));
	for (int i = 0; i < width * height; i++)
		canvas->cells[i].character = L' ';
}

void canvas_deinit(struct canvas *canvas)
{
	free(canvas->cells);
	canvas->cells = NULL;
}

struct area area_take_top(struct area *area, int height)
{
	struct area taken = {area->canvas, area->top, CLAMP(height, 0, area->height)};
	area->top += taken.height;
	area->height -= taken.height;
	return taken;
}

struct area area_take_bottom(struct area *area, int height)
{
	height = CLAMP(height, 0, area->height);
	area->height -= height;
	return (struct area){area->canvas, area->top + area->height, height};
}

int area_paragraph(struct area area, enum style style, const char *text)
{
	AUTO_FREE char *words = string_copy(text);
	int line = 0, used = 0;
	for (char *rest = words, *word; (word = strsep(&rest, " "));) {
		if (used && used + 1 + text_width(word) > area.canvas->width) {
			line++;
			used = 0;
		}
		struct pen pen = area_pen(area, line);
		pen.x = used + 1;
		pen_put(&pen, style, word);
		used += 1 + text_width(word);
	}
	return line + 1;
}

int paragraph_height(struct canvas *canvas, const char *text)
{
	return text ? area_paragraph((struct area){.canvas = canvas}, STYLE_PLAIN, text) : 0;
}

struct pen area_pen(struct area area, int line)
{
	bool inside = line >= 0 && line < area.height;
	return (struct pen){area.canvas, 0, area.top + line, inside ? area.canvas->width : 0};
}

int pen_room(const struct pen *pen)
{
	return MAX(pen->end - pen->x, 0);
}

static wchar_t ascii_stand_in(wchar_t character)
{
	static const wchar_t fancy[] = L"▁▂▃▄▅▆▇█▏▎▍▌▋▊▉├└│─▼▲▸▾›±…↻×–";
	static const wchar_t plain[] = L"_.:-=+*#...:::#|`|-v^+->~~@x-";
	const wchar_t *known = wcschr(fancy, character);
	return known ? plain[known - fancy] : L'?';
}

static void put_character(struct pen *pen, enum style style, wchar_t character)
{
	if (character > L'~' && (pen->canvas->ascii || wcwidth(character) < 0))
		character = ascii_stand_in(character);
	int width = wcwidth(character);
	for (int i = 0; i < width && pen->x + width <= pen->end; i++)
		pen->canvas->cells[pen->y * pen->canvas->width + pen->x + i] =
		        (struct cell){.character = i ? 0 : character, .style = (uint8_t)style};
	pen->x += width;
}

void pen_put(struct pen *pen, enum style style, const char *text)
{
	while (*text && pen->x < pen->end)
		put_character(pen, style, text_next(&text));
}

void pen_print(struct pen *pen, enum style style, const char *format, ...)
{
	char text[2 * KIB];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	pen_put(pen, style, text);
}

void pen_field(struct pen *pen, int width, enum style style, const char *text)
{
	struct pen field = {pen->canvas, pen->x, pen->y, MIN(pen->x + width, pen->end)};
	AUTO_FREE char *clipped = short_name_clip(text, pen_room(&field));
	pen_put(&field, style, clipped);
	pen_fill(&field, style, " ");
	pen->x += MAX(width, 0);
}

void pen_put_right(struct pen *pen, enum style style, const char *text)
{
	struct pen right = {pen->canvas, MAX(pen->end - text_width(text), pen->x), pen->y,
	                    pen->end};
	pen->end = right.x;
	pen_put(&right, style, text);
}

void pen_fill(struct pen *pen, enum style style, const char *character)
{
	while (pen->x < pen->end)
		pen_put(pen, style, character);
}

static void put_graph(struct pen *pen, enum style style, wchar_t character)
{
	put_character(pen, style, character);
	if (pen->x <= pen->end)
		pen->canvas->cells[pen->y * pen->canvas->width + pen->x - 1].is_graph = true;
}

void pen_bar(struct pen *pen, int width, enum style style, double fraction)
{
	int eighths = (int)lround(CLAMP(fraction, 0, 1) * width * 8);
	for (int i = 0; i < width; i++, eighths -= 8)
		put_graph(pen, style, L" ▏▎▍▌▋▊▉█"[CLAMP(eighths, 0, 8)]);
}

void pen_level(struct pen *pen, enum style style, double fraction)
{
	put_graph(pen, style, L" ▁▂▃▄▅▆▇█"[fraction > 0 ? CLAMP(lround(fraction * 8), 1, 8) : 0]);
}

void pen_select(struct pen pen)
{
	for (; pen.x < pen.end; pen.x++) {
		struct cell *cell = &pen.canvas->cells[pen.y * pen.canvas->width + pen.x];
		cell->selected = !cell->is_graph;
	}
}
