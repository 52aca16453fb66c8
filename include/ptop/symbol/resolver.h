/* Names a profile's locations, in two steps: each gets its function at once, from symbols, and
 * its inlined calls and lines when they are asked for. It belongs to one thread, and its strings
 * must outlive every copy of its catalog. */
#pragma once

#include "ptop/image/image.h"
#include "ptop/profile/sample.h"
#include "ptop/symbol/namebook.h"

struct resolver {
	struct namebook book;
	struct image_set *images;
	ARRAY(struct module_state *) modules; /* NULL until needed, and once closed */
	char progress[128];                   /* about a download under way, or empty */
};

void resolver_init(struct resolver *resolver, struct image_set *images);
void resolver_deinit(struct resolver *resolver);

/* Makes an address keep its meaning for good, which a JIT address would not. */
struct address resolver_pin(struct resolver *resolver, struct address address);
void resolver_pin_all(struct resolver *resolver, struct address *addresses, uint32_t count);
/* Gives the address the next location number. */
void resolver_add_location(struct resolver *resolver, struct address address);
/* The same, with a number that is the next one or has been forgotten. */
void resolver_set_location(struct resolver *resolver, uint32_t number, struct address address);
/* False when the debug file is still on its way. */
bool resolver_detail(struct resolver *resolver, uint32_t location);
/* Whether a module's first detail costs so much that only a large share is worth it. */
bool resolver_is_costly(struct resolver *resolver, uint32_t module);

/* Frees all that was read from a module, and lets go of its image. Its names stay. */
void resolver_close_module(struct resolver *resolver, uint32_t module);
/* As namebook_keep. No pinned address may be waiting for its location. */
void resolver_keep(struct resolver *resolver, const bool *marked_locations);
