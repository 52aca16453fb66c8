/* Carries samples from the sampler thread to the profile's. Neither ever waits for the other's
 * work, so a slow terminal or a long DWARF load does not hold up sampling. */
#pragma once

#include "ptop/base/memory.h"
#include "ptop/profile/sample.h"

#include <pthread.h>

struct sample_batch {
	ARRAY(struct sample) samples;
	ARRAY(struct address) frames; /* those of each sample in turn */
};

struct sample_queue {
	pthread_mutex_t lock;
	struct sample_batch pending;
	int bell; /* rung when there is enough to be worth taking */
};

void sample_queue_init(struct sample_queue *queue);
void sample_queue_deinit(struct sample_queue *queue);
bool sample_queue_push(struct sample_queue *queue,
                       const struct sample *sample); /* false when full */
/* Swaps the batch, which it empties, for the pending one. */
void sample_queue_take(struct sample_queue *queue, struct sample_batch *batch);
void sample_batch_deinit(struct sample_batch *batch);
