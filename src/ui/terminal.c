#include "ptop/ui/terminal.h"

#include "ptop/base/memory.h"
#include "ptop/ui/keys.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

#define ESCAPE_DELAY_MS 25

struct terminal {
	int descriptor;
	FILE *stream;
	SCREEN *screen;
	struct canvas canvas;
	attr_t attributes[STYLE_COUNT];
	short pairs[STYLE_COUNT];
	char leaving[256];
};

struct look {
	short foreground, background;
	attr_t attributes;
};

/* Text keeps the terminal's own background, in mid tones that read on dark and light alike. */
static const struct {
	struct look rich, basic;
	attr_t plain;
} looks[STYLE_COUNT] = {
        [STYLE_PLAIN] = {{-1, -1, 0}, {-1, -1, 0}, 0},
        [STYLE_DIM] = {{244, -1, 0}, {-1, -1, A_DIM}, A_DIM},
        [STYLE_BOLD] = {{-1, -1, A_BOLD}, {-1, -1, A_BOLD}, A_BOLD},
        [STYLE_ACCENT] = {{32, -1, 0}, {COLOR_CYAN, -1, 0}, 0},
        [STYLE_WARM] = {{172, -1, 0}, {COLOR_MAGENTA, -1, 0}, 0},
        [STYLE_HOT] = {{196, -1, A_BOLD}, {COLOR_RED, -1, A_BOLD}, A_BOLD},
        [STYLE_GOOD] = {{34, -1, 0}, {COLOR_GREEN, -1, 0}, 0},
        [STYLE_FLAME] = {{16, 215, 0}, {COLOR_BLACK, COLOR_YELLOW, 0}, A_UNDERLINE},
        [STYLE_FLAME_OTHER] = {{16, 187, 0}, {COLOR_BLACK, COLOR_WHITE, 0}, A_UNDERLINE},
        [STYLE_FLAME_INLINED] = {{16, 116, 0}, {COLOR_BLACK, COLOR_CYAN, 0}, A_UNDERLINE},
        [STYLE_FLAME_MATCH] = {{16, 213, A_BOLD},
                               {COLOR_WHITE, COLOR_MAGENTA, A_BOLD},
                               A_UNDERLINE | A_BOLD},
};

static const char *capability(const char *name)
{
	const char *text = tigetstr(name);
	return text && text != (const char *)-1 ? text : "";
}

bool terminal_is_capable(int descriptor)
{
	int error;
	if (setupterm(NULL, descriptor, &error) != OK)
		return false;
	bool capable = *capability("cup");
	del_curterm(cur_term);
	return capable;
}

static void choose_looks(struct terminal *terminal)
{
	const char *no_colour = getenv("NO_COLOR");
	bool coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
	                use_default_colors() == OK;
	for (short style = 0; style < (short)STYLE_COUNT; style++) {
		struct look look = COLORS >= 256 ? looks[style].rich : looks[style].basic;
		terminal->attributes[style] = coloured ? look.attributes : looks[style].plain;
		if (coloured && style && init_pair(style, look.foreground, look.background) == OK)
			terminal->pairs[style] = style;
	}
}

/* After endwin, ncurses would leave the keypad off until it reads a key, and misread that one. */
static void refresh_with_keypad(void)
{
	bool resumes = isendwin();
	refresh();
	if (resumes)
		keypad(stdscr, TRUE);
}

struct terminal *terminal_open(int descriptor, bool utf8, bool mouse)
{
	struct terminal *terminal = NEW(struct terminal);
	terminal->descriptor = descriptor;
	terminal->canvas.ascii = !utf8;
	terminal->stream = fdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "r+");
	use_tioctl(TRUE);
	terminal->screen = newterm(NULL, terminal->stream, terminal->stream);
	raw();
	noecho();
	nonl();
	nodelay(stdscr, TRUE);
	typeahead(-1);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	if (mouse) {
		mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
		mouseinterval(0);
	}
	choose_looks(terminal);
	/* Until it has been left once, ncurses writes at every move, so a frame comes in pieces. */
	endwin();
	refresh_with_keypad();
	snprintf(terminal->leaving, sizeof terminal->leaving, "%s%s%s%s%s",
	         mouse ? "\033[?1000l" : "", "\033[0m", capability("rmkx"), capability("cnorm"),
	         capability("rmcup"));
	return terminal;
}

void terminal_release(struct terminal *terminal)
{
	(void)terminal;
	if (!isendwin())
		endwin();
}

void terminal_close(struct terminal *terminal)
{
	terminal_release(terminal);
	delscreen(terminal->screen);
	fclose(terminal->stream);
	canvas_deinit(&terminal->canvas);
	free(terminal);
}

const char *terminal_leaving_text(const struct terminal *terminal)
{
	return terminal->leaving;
}

struct canvas *terminal_begin(struct terminal *terminal)
{
	struct winsize size;
	if (ioctl(terminal->descriptor, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
	    is_term_resized(size.ws_row, size.ws_col)) {
		resize_term(size.ws_row, size.ws_col);
		terminal_forget_screen(terminal);
	}
	canvas_reset(&terminal->canvas, COLS, LINES);
	return &terminal->canvas;
}

void terminal_forget_screen(struct terminal *terminal)
{
	(void)terminal;
	clearok(curscr, TRUE);
}

/* The selected row is one colour from end to end; a flame box keeps its own, reversed. */
static void show_cell(const struct terminal *terminal, struct cell cell)
{
	uint8_t style = cell.selected && cell.style < STYLE_FLAME ? STYLE_PLAIN : cell.style;
	cchar_t character;
	setcchar(&character, (wchar_t[]){cell.character, 0},
	         terminal->attributes[style] | (cell.selected ? A_REVERSE : 0),
	         terminal->pairs[style], NULL);
	add_wch(&character);
}

void terminal_show(struct terminal *terminal)
{
	const struct canvas *canvas = &terminal->canvas;
	for (int y = 0; y < canvas->height; y++) {
		move(y, 0);
		for (const struct cell *cell = &canvas->cells[y * canvas->width];
		     cell < &canvas->cells[(y + 1) * canvas->width]; cell++)
			if (cell->character)
				show_cell(terminal, *cell);
	}
	refresh_with_keypad();
}

static int mouse_key(void)
{
	MEVENT event;
	if (getmouse(&event) != OK)
		return KEY_CODE_NONE;
	if (event.bstate & BUTTON1_PRESSED)
		return KEY_CODE_CLICK + event.y;
	return event.bstate & BUTTON4_PRESSED   ? KEY_CODE_UP
	       : event.bstate & BUTTON5_PRESSED ? KEY_CODE_DOWN
	                                        : KEY_CODE_NONE;
}

static int special_key(wint_t code)
{
	static const struct {
		wint_t code;
		int key;
	} keys[] = {
	        {KEY_UP, KEY_CODE_UP},
	        {KEY_DOWN, KEY_CODE_DOWN},
	        {KEY_LEFT, KEY_CODE_LEFT},
	        {KEY_RIGHT, KEY_CODE_RIGHT},
	        {KEY_PPAGE, KEY_CODE_PAGE_UP},
	        {KEY_NPAGE, KEY_CODE_PAGE_DOWN},
	        {KEY_HOME, KEY_CODE_HOME},
	        {KEY_END, KEY_CODE_END},
	        {KEY_F(1), KEY_CODE_F1},
	        {KEY_F(10), KEY_CODE_F10},
	        {KEY_ENTER, '\n'},
	        {KEY_BACKSPACE, KEY_CODE_BACKSPACE},
	};
	for (size_t i = 0; i < LENGTH(keys); i++)
		if (keys[i].code == code)
			return keys[i].key;
	return code == KEY_MOUSE ? mouse_key() : KEY_CODE_NONE;
}

int terminal_key(struct terminal *terminal)
{
	(void)terminal;
	wint_t code;
	int key = KEY_CODE_NONE;
	for (int result; !key && (result = get_wch(&code)) != ERR;)
		key = result == KEY_CODE_YES ? special_key(code)
		      : code == '\r'         ? '\n'
		      : code == '\b'         ? KEY_CODE_BACKSPACE
		                             : (int)code;
	return key;
}
