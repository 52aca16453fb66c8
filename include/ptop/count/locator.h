/* Settles which function or line a request means, as the target loads code. The program and its
 * own libraries come first; system libraries are searched only for what those lack. Each image is
 * searched once, on another thread. */
#pragma once

#include "ptop/base/interner.h"
#include "ptop/count/match.h"
#include "ptop/image/memory_map.h"

struct locator {
	struct where where;
	struct image_set *images;
	struct interner searched; /* modules */
	ARRAY(struct matches) found;

	const struct match *chosen; /* NULL until something fits */
	const struct image *home;   /* where that was */
	char *rival;                /* one that came later and fits as well; or NULL */
	char *refusal;              /* or NULL */

	const struct image *searching; /* or NULL */
	pthread_t thread;
	struct matches result;
	atomic_bool has_result, cancelled;
};

/* Returns whether the map's images have been searched. If not, call again soon. */
bool locator_study(struct locator *locator, const struct memory_map *map);
/* The chosen function or line in one image, or NULL. */
const struct match *locator_match(const struct locator *locator, const struct image *image);
/* Whether a library that is loaded later could hold what is sought, or a copy of it. */
bool locator_awaits_libraries(const struct locator *locator);
void locator_deinit(struct locator *locator);
