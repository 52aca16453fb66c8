/* The key table: what each key asks for. It also makes the footer and the help screen. */
#pragma once

#include <stddef.h>

/* A key is a character, or one of these. */
enum key {
	KEY_CODE_NONE = 0,
	KEY_CODE_CTRL_C = 3,
	KEY_CODE_CTRL_L = 12,
	KEY_CODE_CTRL_U = 21,
	KEY_CODE_CTRL_Z = 26,
	KEY_CODE_ESCAPE = 27,
	KEY_CODE_BACKSPACE = 127,
	KEY_CODE_UP = 0x110000,
	KEY_CODE_DOWN,
	KEY_CODE_LEFT,
	KEY_CODE_RIGHT,
	KEY_CODE_PAGE_UP,
	KEY_CODE_PAGE_DOWN,
	KEY_CODE_HOME,
	KEY_CODE_END,
	KEY_CODE_F1,
	KEY_CODE_F10,
	KEY_CODE_CLICK, /* plus the line of the screen */
};

enum action {
	ACTION_NONE,
	ACTION_UP,
	ACTION_DOWN,
	ACTION_PAGE_UP,
	ACTION_PAGE_DOWN,
	ACTION_FIRST,
	ACTION_LAST,
	ACTION_LEFT,
	ACTION_RIGHT,
	ACTION_OPEN,
	ACTION_BACK,
	ACTION_LEAVE,
	ACTION_NEXT,
	ACTION_TOGGLE,
	ACTION_HOT_PATH,
	ACTION_ZOOM_IN,
	ACTION_ZOOM_OUT,
	ACTION_SOURCE,
	ACTION_ASSEMBLY,
	ACTION_EDIT,
	ACTION_THREADS,
	ACTION_TREE,
	ACTION_CALLERS,
	ACTION_FLAME,
	ACTION_HISTORY,
	ACTION_MARK,
	ACTION_DIFF,
	ACTION_FILTER,
	ACTION_NEXT_MATCH,
	ACTION_SORT_LEFT,
	ACTION_SORT_RIGHT,
	ACTION_INLINE_ROWS,
	ACTION_MERGE_TEMPLATES,
	ACTION_FOLD_LIBRARIES,
	ACTION_GROUP,
	ACTION_FREEZE,
	ACTION_RESET,
	ACTION_UNDO,
	ACTION_WHOLE_RUN,
	ACTION_WALL,
	ACTION_BACKEND,
	ACTION_COUNT_HITS,
	ACTION_TIME_CALLS,
	ACTION_SAVE,
	ACTION_SAVE_AS,
	ACTION_OUTPUT,
	ACTION_TYPE,
	ACTION_INTERRUPT,
	ACTION_SUSPEND,
	ACTION_REDRAW,
	ACTION_HELP,
	ACTION_QUIT,
	ACTION_COUNT,
};

struct binding {
	const char *section; /* starts a group on the help screen; or NULL */
	enum action action;
	int keys[3];
	const char *shown; /* the keys' names; the footer shows the first */
	const char *brief; /* for the footer */
	const char *help;
};

extern const struct binding key_table[];
extern const size_t key_count;

enum action action_of_key(int key);
const struct binding *binding_of(enum action action);
