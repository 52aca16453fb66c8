/* Retires the images that are no longer used, so that a run over ever-new programs keeps few
 * files open. All but sweep_take_retired belong to the thread that adds images. */
#pragma once

#include "ptop/image/image.h"

bool sweep_is_due(const struct image_set *set);
/* Each keeps its argument, which may be NULL, through the next sweep. */
void sweep_spare_image(const struct image *image);
void sweep_spare_origin(const struct origin *origin);
void sweep_images(struct image_set *set);

/* Appends the images retired since the last call. Each is held, for the caller to release. */
void sweep_take_retired(struct image_set *set, struct image_list *list);
