/* What every view looks at: the window, the baseline, and the way to their sources. */
#pragma once

#include "ptop/profile/window.h"
#include "ptop/symbol/source.h"
#include "ptop/ui/list.h"

enum sort {
	SORT_SELF,
	SORT_TOTAL,
	SORT_NAME,
	SORT_MODULE,
	SORT_COUNT
};

struct scene {
	struct window *window;
	struct window *baseline; /* or NULL */
	int64_t marked_ns;       /* when a baseline of this run was marked; else 0 */
	enum sort sort;
	bool inline_rows;
	char *const *source_maps, *const *debug_directories;
	struct image_set *images; /* of a live run; or NULL */
	int spool;                /* the launched program's output; or -1 */
	struct source source;     /* the file last asked for */
	uint32_t source_file;
};

void scene_load_source(const struct scene *scene, uint32_t file, struct source *source);
/* The same, kept until another file is asked for. */
const struct source *scene_source(struct scene *scene, uint32_t file);
/* The hottest line of a function, in the function itself or in what is inlined in it.
 * `share_of_self` may be NULL. */
struct selection scene_hottest_line(const struct scene *scene, uint32_t function,
                                    double *share_of_self);
