/* The whole screen as a state machine: snapshots and keys in, a canvas and requests out. It does
 * no input or output of its own, so tests drive it without a terminal. */
#pragma once

#include "ptop/ui/prompt.h"
#include "ptop/ui/view.h"

/* What the screen asks of whoever runs it. */
enum request_kind {
	REQUEST_NOTHING,
	REQUEST_QUIT,
	REQUEST_QUIT_ENDING_PROGRAM,
	REQUEST_RESET, /* these three are answered with the present time */
	REQUEST_MARK,
	REQUEST_WALL_TIME,
	REQUEST_SAVE, /* path is empty to have names made up */
	REQUEST_EDIT,
	REQUEST_NEXT_BACKEND,
	REQUEST_COUNT, /* these two take a subject; path is its reading's `where`, if it has one */
	REQUEST_TIME,
	REQUEST_INTERRUPT_PROGRAM,
	REQUEST_SUSPEND,
	REQUEST_REDRAW,
};

struct request {
	enum request_kind kind;
	char path[4096];
	uint32_t line;
	struct selection subject;
};

enum mode {
	MODE_BROWSING,
	MODE_FILTERING,
	MODE_NAMING,
	MODE_ASKING_TO_QUIT,
	MODE_TYPING
};

#define UNDO_DEPTH 8

struct app {
	struct navigator navigator;
	struct snapshot *latest;
	bool frozen;
	bool is_file;          /* a saved profile: nothing is being sampled */
	bool program_runs;     /* ptop launched it, and it has not ended */
	char ending[48];       /* how it ended */
	int64_t half_life_ns;  /* that `w` goes back to */
	int64_t wall_since_ns; /* when W began the sampling of waits */
	int64_t resets_ns[UNDO_DEPTH];
	uint32_t reset_count;
	enum mode mode;
	struct prompt prompt;
	struct request request;
};

/* The scene gives the search paths, images and spool; the app fills in the rest. */
void app_init(struct app *app, struct scene scene, struct lens lens, struct snapshot *first);
void app_deinit(struct app *app);

void app_update(struct app *app, struct snapshot *snapshot);
void app_show(struct app *app, struct snapshot *snapshot); /* through the present lens */
void app_reset_at(struct app *app, int64_t time_ns);
void app_start_wall_at(struct app *app, int64_t time_ns);
void app_mark_at(struct app *app, int64_t time_ns);
/* Returns whether the key moved a cursor. Look at app->request afterwards. */
bool app_key(struct app *app, int key);
void app_draw(struct app *app, struct canvas *canvas);
