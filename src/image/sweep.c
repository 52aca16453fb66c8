#include "ptop/image/sweep.h"

#include "ptop/base/bell.h"
#include "ptop/base/clock.h"

#define OPENED_BETWEEN_SWEEPS 32

bool sweep_is_due(const struct image_set *set)
{
	return set->opened_since_sweep >= OPENED_BETWEEN_SWEEPS;
}

void sweep_spare_image(const struct image *image)
{
	if (image)
		((struct image *)image)->is_used = true;
}

void sweep_spare_origin(const struct origin *origin)
{
	if (origin)
		((struct origin *)origin)->is_used = true;
}

static void retire_unused(struct image_set *set)
{
	uint32_t kept = 0;
	ARRAY_EACH (slot, set->current.images) {
		struct image *image = *slot;
		image->is_retired = !image->is_used;
		image->is_used = false;
		if (image->is_retired) {
			ARRAY_PUSH(set->retired.images, image);
			ARRAY_PUSH(set->closing.images, image);
		} else {
			set->current.images.items[kept++] = image;
		}
	}
	set->current.images.count = kept;
}

static void close_unused_origins(struct image_set *set)
{
	uint32_t kept = 0;
	ARRAY_EACH (slot, set->origins) {
		struct origin *origin = *slot;
		if (origin->is_used) {
			set->origins.items[kept++] = origin;
		} else {
			origin_close(origin);
			ARRAY_PUSH(set->closed_origins, origin);
		}
		origin->is_used = false;
	}
	set->origins.count = kept;
}

/* A retired image needs its origin until it is closed, since its debug files are found there. */
static void spare_origins_of_open_images(struct image_set *set)
{
	ARRAY_EACH (image, set->current.images)
		sweep_spare_origin((*image)->origin);
	uint32_t kept = 0;
	ARRAY_EACH (image, set->closing.images) {
		if ((*image)->is_jit && !(*image)->holders)
			ARRAY_PUSH(set->closed_jit.images, *image);
		if (!(*image)->is_retired || !(*image)->holders)
			continue;
		sweep_spare_origin((*image)->origin);
		set->closing.images.items[kept++] = *image;
	}
	set->closing.images.count = kept;
}

void sweep_images(struct image_set *set)
{
	pthread_mutex_lock(&set->lock);
	retire_unused(set);
	spare_origins_of_open_images(set);
	pthread_mutex_unlock(&set->lock);
	close_unused_origins(set);
	set->opened_since_sweep = 0;
	bell_ring(set->retired_bell);
}

void sweep_take_retired(struct image_set *set, struct image_list *list)
{
	pthread_mutex_lock(&set->lock);
	ARRAY_EACH (image, set->retired.images)
		ARRAY_PUSH(list->images, *image);
	set->retired.images.count = 0;
	pthread_mutex_unlock(&set->lock);
}
