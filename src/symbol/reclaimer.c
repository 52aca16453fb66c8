#include "ptop/symbol/reclaimer.h"

#include "ptop/image/sweep.h"

#include <malloc.h>

#define LEAST_GROWTH 4096 /* in locations, between looks for unused ones */

void reclaimer_take_retired(struct reclaimer *reclaimer, struct image_set *images)
{
	sweep_take_retired(images, &reclaimer->retired);
}

/* False while a debug file is still on its way. */
static bool detail_module(struct resolver *resolver, const struct stacks *stacks, uint32_t module)
{
	if (module < stacks->modules.count)
		ARRAY_EACH (location, stacks->modules.items[module].locations)
			if (!resolver_detail(resolver, *location))
				return false;
	return true;
}

/* Their files may be gone for good once closed, so their lines are read first. */
static void close_retired(struct reclaimer *reclaimer, struct resolver *resolver,
                          const struct stacks *stacks)
{
	uint32_t kept = 0;
	ARRAY_EACH (image, reclaimer->retired.images) {
		if (detail_module(resolver, stacks, (*image)->module)) {
			resolver_close_module(resolver, (*image)->module);
			image_set_release(resolver->images, *image);
		} else {
			reclaimer->retired.images.items[kept++] = *image;
		}
	}
	reclaimer->retired.images.count = kept;
}

static void forget_unused(struct reclaimer *reclaimer, struct resolver *resolver,
                          struct stacks *stacks)
{
	uint32_t known = stacks->addresses.count - stacks->free_locations.count;
	if (known < MAX(reclaimer->next_look, LEAST_GROWTH))
		return;

	AUTO_FREE bool *marked = allocate(stacks->addresses.count, sizeof *marked);
	stacks_mark_locations(stacks, marked);
	reclaimer_drop_returned(reclaimer);
	ARRAY_EACH (snapshot, reclaimer->lent)
		ARRAY_EACH (node, (*snapshot)->counts.nodes)
			marked[node->location] = true;
	uint32_t used = 0;
	for (uint32_t i = 0; i < stacks->addresses.count; i++)
		used += marked[i];

	if (known - used > known / 8) {
		stacks_keep_locations(stacks, marked);
		resolver_keep(resolver, marked);
		malloc_trim(0); /* what was freed lies between what stays */
		known = used;
	}
	reclaimer->next_look = known + MAX(known / 4, LEAST_GROWTH);
}

void reclaimer_run(struct reclaimer *reclaimer, struct resolver *resolver, struct stacks *stacks)
{
	close_retired(reclaimer, resolver, stacks);
	forget_unused(reclaimer, resolver, stacks);
}

void reclaimer_lend(struct reclaimer *reclaimer, struct snapshot *snapshot)
{
	ARRAY_PUSH(reclaimer->lent, snapshot_hold(snapshot));
}

void reclaimer_drop_returned(struct reclaimer *reclaimer)
{
	uint32_t kept = 0;
	ARRAY_EACH (snapshot, reclaimer->lent) {
		if ((*snapshot)->holders > 1)
			reclaimer->lent.items[kept++] = *snapshot;
		else
			snapshot_release(*snapshot);
	}
	reclaimer->lent.count = kept;
}

void reclaimer_deinit(struct reclaimer *reclaimer)
{
	ARRAY_EACH (snapshot, reclaimer->lent)
		snapshot_release(*snapshot);
	ARRAY_FREE(reclaimer->lent);
	ARRAY_FREE(reclaimer->retired.images);
}
