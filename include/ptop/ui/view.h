/* A view shows one aspect of a scene. It knows no curses and no key codes, and changes no profile:
 * it can only push another view, or turn the lens that all views share. */
#pragma once

#include "ptop/ui/list.h"
#include "ptop/ui/scene.h"

#define PATTERN_SIZE 256
#define HOT_PATH_SHARE 0.3 /* of its parent, for a child to continue the hot path */

struct navigator {
	ARRAY(struct view *) views;
	struct scene scene;
	struct lens lens;
	bool lens_turned;
	char status[1024]; /* shown until the next key */
	enum style status_style;
};

/* A view handles only the actions to which it gives a meaning of its own. */
struct view_class {
	const char *name;       /* NULL when it goes by the name of its function */
	enum action footer[12]; /* ends at ACTION_NONE */
	bool searches;          /* `/` finds rather than filters */
	bool shows_output;      /* which changes without a snapshot */
	bool is_main;           /* its name starts the breadcrumb */
	void (*rebuild)(struct view *view, struct scene *scene);
	void (*draw)(struct view *view, struct scene *scene, struct area area);
	bool (*handle)(struct view *view, enum action action, struct navigator *navigator);
	void (*deinit)(struct view *view);
};

struct view {
	const struct view_class *class;
	struct list list;
	struct selection subject; /* what it was opened on */
	char pattern[PATTERN_SIZE];
	bool fresh;
	bool built; /* ever */
};

/* `size` is that of a struct that starts with the view. */
struct view *view_create(const struct view_class *class, size_t size, struct selection subject);
void view_destroy(struct view *view);
void view_freshen(struct view *view, struct scene *scene);
struct selection view_selection(const struct view *view);
/* Moves to the first row of a function with just that name, if there is one. */
void view_select_named(struct view *view, struct scene *scene, const char *name);
bool view_passes(const struct view *view, const char *text); /* its filter */

bool *view_passing_functions(const struct view *view,
                             const struct catalog *catalog); /* to be freed */

struct view *navigator_top(const struct navigator *navigator);
void navigator_push(struct navigator *navigator, struct view *view);
void navigator_pop(struct navigator *navigator);
void navigator_home(struct navigator *navigator);
void navigator_say(struct navigator *navigator, enum style style, const char *format, ...)
        PRINTF_LIKE(3);

struct view *functions_view_create(void);
struct view *function_view_create(uint32_t function);
struct view *source_view_create(struct selection subject);
struct view *assembly_view_create(struct selection subject);
struct view *threads_view_create(void);
struct view *tree_view_create(struct selection subject, bool bottom_up);
struct view *flame_view_create(void);
struct view *history_view_create(void);
struct view *diff_view_create(void);
struct view *output_view_create(void);
struct view *help_view_create(void);
