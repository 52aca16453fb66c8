/* Draws rows that have costs: the columns, and the pane that describes the selection. */
#pragma once

#include "ptop/profile/query.h"
#include "ptop/ui/view.h"

#define NOTHING_MATCHES "Nothing matches the filter; Esc clears it."

struct cost_table {
	enum sort sorted_by; /* SORT_COUNT for none */
	bool bars_show_total;
	bool has_trends;     /* row ids are then trend keys */
	bool innermost;      /* self is that of the innermost frame, for the trends */
	const char *subject; /* the title of the name column; NULL for FUNCTION */
};

void cost_table_draw(struct view *view, struct scene *scene, struct area area,
                     struct cost_table table);
/* Takes the pane's lines from the bottom of the area. */
void detail_pane_draw(struct scene *scene, struct area *area, struct selection selection);
/* Says why there is nothing to show, if so. */
bool draw_if_empty(const struct scene *scene, struct area area);

enum style heat_style(double percent);
/* Six columns; blank for no cost, and marked when it rests on too few samples. */
void pen_percent(struct pen *pen, const struct window *window, struct cost cost);
void pen_function(struct pen *pen, const struct catalog *catalog, uint32_t number);
