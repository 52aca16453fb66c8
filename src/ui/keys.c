#include "ptop/ui/keys.h"

#include "ptop/base/memory.h"

/* clang-format off */
const struct binding key_table[] = {
	{"Moving", ACTION_OPEN, {'\n'}, "Enter", "open", "open the selection: callers, callees and hot lines"},
	{NULL, ACTION_BACK, {KEY_CODE_ESCAPE}, "Esc", "back", "back; on the first screen, clear the filter"},
	{NULL, ACTION_LEAVE, {'q'}, "q", "quit", "back; on the first screen, quit"},
	{NULL, ACTION_UP, {KEY_CODE_UP, 'k'}, "Up k", "up", "previous row"},
	{NULL, ACTION_DOWN, {KEY_CODE_DOWN, 'j'}, "Down j", "down", "next row"},
	{NULL, ACTION_RIGHT, {KEY_CODE_RIGHT}, "Right", "right", "open; in a tree or a graph, go right"},
	{NULL, ACTION_LEFT, {KEY_CODE_LEFT}, "Left", "left", "back; in a tree or a graph, go left"},
	{NULL, ACTION_PAGE_UP, {KEY_CODE_PAGE_UP}, "PgUp", "page up", "previous page"},
	{NULL, ACTION_PAGE_DOWN, {KEY_CODE_PAGE_DOWN}, "PgDn", "page down", "next page"},
	{NULL, ACTION_FIRST, {'g', KEY_CODE_HOME}, "g Home", "first", "first row"},
	{NULL, ACTION_LAST, {'G', KEY_CODE_END}, "G End", "last", "last row"},
	{NULL, ACTION_NEXT, {'\t'}, "Tab", "next", "next pane, or next hot line"},
	{NULL, ACTION_TOGGLE, {' '}, "Space", "unfold", "unfold a branch; in History, start a range"},
	{NULL, ACTION_HOT_PATH, {'*'}, "*", "hot path", "follow the heaviest path down from here"},
	{NULL, ACTION_ZOOM_IN, {'+', '='}, "+", "zoom in", "zoom in, in Flame and History"},
	{NULL, ACTION_ZOOM_OUT, {'-'}, "-", "zoom out", "zoom out"},

	{"Views", ACTION_SOURCE, {'a'}, "a", "source", "source, with the cost of each line"},
	{NULL, ACTION_ASSEMBLY, {'A'}, "A", "assembly", "assembly, with the cost of each instruction"},
	{NULL, ACTION_EDIT, {'e'}, "e", "edit", "open $EDITOR at the line; sampling goes on"},
	{NULL, ACTION_THREADS, {'t'}, "t", "threads", "threads and processes; Enter narrows every view to one"},
	{NULL, ACTION_TREE, {'T'}, "T", "tree", "call tree, from the top down"},
	{NULL, ACTION_CALLERS, {'c'}, "c", "callers", "callers, from the hot functions up"},
	{NULL, ACTION_FLAME, {'F'}, "F", "flame", "flame graph"},
	{NULL, ACTION_HISTORY, {'H'}, "H", "history", "CPU over time; Enter narrows every view to a range"},
	{NULL, ACTION_MARK, {'m'}, "m", "mark", "mark what is shown as the baseline"},
	{NULL, ACTION_DIFF, {'d'}, "d", "diff", "what grew and shrank since the baseline"},

	{"Rows", ACTION_FILTER, {'/'}, "/", "filter", "filter rows; search in source, assembly and flame"},
	{NULL, ACTION_NEXT_MATCH, {'n'}, "n", "next match", "next match of the search"},
	{NULL, ACTION_SORT_LEFT, {'<'}, "<", "sort", "sort by the column to the left"},
	{NULL, ACTION_SORT_RIGHT, {'>'}, ">", "sort", "sort by the column to the right"},
	{NULL, ACTION_INLINE_ROWS, {'I'}, "I", "inlined", "inlined functions as rows, summed over every place"},
	{NULL, ACTION_MERGE_TEMPLATES, {'M'}, "M", "merge", "merge the instances of each template"},
	{NULL, ACTION_FOLD_LIBRARIES, {'L'}, "L", "fold libraries", "charge system libraries and headers to their callers"},
	{NULL, ACTION_GROUP, {'b'}, "b", "group", "group by function, module or file"},

	{"The profile", ACTION_FREEZE, {'f', 'z'}, "f z", "freeze", "freeze or thaw; sampling goes on"},
	{NULL, ACTION_RESET, {'r'}, "r", "reset", "show only what comes from now on"},
	{NULL, ACTION_UNDO, {'u'}, "u", "undo", "undo the reset"},
	{NULL, ACTION_WHOLE_RUN, {'w'}, "w", "whole run", "decayed window or whole run; leaves a range"},
	{NULL, ACTION_WALL, {'W'}, "W", "wall", "CPU time, or wall time with waiting"},
	{NULL, ACTION_BACKEND, {'B'}, "B", "backend", "sample with the next backend"},
	{NULL, ACTION_COUNT_HITS, {'x'}, "x", "count", "count the hits of the function or line; again to stop"},
	{NULL, ACTION_TIME_CALLS, {'X'}, "X", "time", "time each call of the function; again to stop"},
	{NULL, ACTION_SAVE, {'s'}, "s", "save", "save what is shown, as gmon and pprof"},
	{NULL, ACTION_SAVE_AS, {'S'}, "S", "save as", "save under a name, which picks the format"},

	{"The program", ACTION_OUTPUT, {'o'}, "o", "output", "the launched program's output"},
	{NULL, ACTION_TYPE, {'i'}, "i", "type", "type into it, until Esc"},
	{NULL, ACTION_INTERRUPT, {KEY_CODE_CTRL_C}, "Ctrl-C", "interrupt", "interrupt a launched program; otherwise quit"},
	{NULL, ACTION_SUSPEND, {KEY_CODE_CTRL_Z}, "Ctrl-Z", "suspend", "suspend ptop, and a launched program with it"},
	{NULL, ACTION_REDRAW, {KEY_CODE_CTRL_L}, "Ctrl-L", "redraw", "redraw the screen"},
	{NULL, ACTION_HELP, {'?', 'h', KEY_CODE_F1}, "? h F1", "help", "this help"},
	{NULL, ACTION_QUIT, {'Q', KEY_CODE_F10}, "Q F10", "quit", "quit from anywhere"},
};
/* clang-format on */

const size_t key_count = LENGTH(key_table);

enum action action_of_key(int key)
{
	for (const struct binding *binding = key_table; binding < key_table + key_count; binding++)
		for (size_t i = 0; i < LENGTH(binding->keys); i++)
			if (key && binding->keys[i] == key)
				return binding->action;
	return ACTION_NONE;
}

const struct binding *binding_of(enum action action)
{
	const struct binding *binding = key_table;
	while (binding->action != action && binding < key_table + key_count - 1)
		binding++;
	return binding;
}
