/* A grid of cells that views draw on. It knows no terminal, so tests read it as text. Whatever is
 * written passes through text_next, so no name or source line can send an escape sequence. */
#pragma once

#include "ptop/base/failure.h"

#include <stdint.h>
#include <wchar.h>

enum style {
	STYLE_PLAIN,
	STYLE_DIM,
	STYLE_BOLD,
	STYLE_ACCENT,
	STYLE_WARM,
	STYLE_HOT,
	STYLE_GOOD,
	STYLE_FLAME, /* these four fill their cells */
	STYLE_FLAME_OTHER,
	STYLE_FLAME_INLINED,
	STYLE_FLAME_MATCH,
	STYLE_COUNT,
};

struct cell {
	wchar_t character; /* 0 in the second half of a wide one */
	uint8_t style;
	bool selected;
	bool is_graph; /* reversed, a bar would look like its own absence */
};

struct canvas {
	int width, height;
	bool ascii;
	struct cell *cells;
};

void canvas_reset(struct canvas *canvas, int width, int height);
void canvas_deinit(struct canvas *canvas);

/* Whole lines of a canvas. */
struct area {
	struct canvas *canvas;
	int top, height;
};

/* Each takes lines away from one end of the area, and returns them. */
struct area area_take_top(struct area *area, int height);
struct area area_take_bottom(struct area *area, int height);
/* Breaks text at spaces, and returns how many lines it needs; those that fit are drawn. */
int area_paragraph(struct area area, enum style style, const char *text);
int paragraph_height(struct canvas *canvas, const char *text); /* 0 for NULL */

/* Writes along a line, and drops what passes its end. */
struct pen {
	struct canvas *canvas;
	int x, y, end;
};

struct pen area_pen(struct area area, int line);
int pen_room(const struct pen *pen);
void pen_put(struct pen *pen, enum style style, const char *text);
void pen_print(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3);
void pen_field(struct pen *pen, int width, enum style style,
               const char *text);                                        /* clipped, padded */
void pen_put_right(struct pen *pen, enum style style, const char *text); /* and ends before it */
void pen_fill(struct pen *pen, enum style style, const char *character);
void pen_bar(struct pen *pen, int width, enum style style, double fraction);
void pen_level(struct pen *pen, enum style style, double fraction); /* one cell of a sparkline */
void pen_select(struct pen pen); /* highlights from here to the end */
