/* The list that every view is built on: rows, a cursor that stays with its row when the list is
 * rebuilt, and scrolling. A tree is a list whose rows have branches. An all-zero list is empty. */
#pragma once

#include "ptop/base/pool.h"
#include "ptop/profile/counts.h"
#include "ptop/ui/canvas.h"
#include "ptop/ui/keys.h"

/* What a row stands for; any part may be NONE. */
struct selection {
	uint32_t function, file, line;
};

#define NO_SELECTION ((struct selection){NONE, NONE, 0})

static inline struct selection selection_of_function(uint32_t function)
{
	return (struct selection){function, NONE, 0};
}

struct row {
	uint64_t id; /* the same each time the list is rebuilt */
	struct selection subject;
	uint32_t index; /* the view's own */
	struct cost self, total;
	const char *branch; /* drawn before the name; or NULL */
	const char *text;   /* stands in for the function's name; or NULL */
	bool is_heading;    /* the cursor passes over it */
};

struct list {
	ARRAY(struct row) rows;
	struct pool texts;
	uint32_t cursor, top;
	struct area area; /* where it was last drawn */
	uint64_t followed;
	bool follows; /* until the user moves, the cursor stays on the first row */
	bool centres; /* once, at the next drawing */
};

void list_clear(struct list *list); /* keeps what the cursor follows */
void list_deinit(struct list *list);
const char *list_text(struct list *list, const char *format, ...) PRINTF_LIKE(2);
void list_add_heading(struct list *list, const char *text);
void list_settle(struct list *list); /* after adding rows */

const struct row *list_current(const struct list *list); /* or NULL */
void list_jump_to(struct list *list, uint32_t index);    /* centres it too */
void list_follow(struct list *list, uint64_t id);
void list_click(struct list *list, int screen_line);
bool list_handle(struct list *list, enum action action);
/* Jumps to the next row, going round, whose text holds the pattern. */
bool list_search(struct list *list, const char *pattern);
/* Jumps to the hottest row, or from a hot one to the next hottest. */
void list_next_hot(struct list *list, bool restart);

typedef void row_painter(struct pen *pen, const struct row *row, void *context);
void list_draw(struct list *list, struct area area, row_painter *paint, void *context);
