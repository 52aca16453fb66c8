#include "ptop/sample/queue.h"

#include "ptop/base/bell.h"
#include "ptop/base/clock.h"

#include <string.h>
#include <unistd.h>

#define WORTH_TAKING (384 * KIB)
#define CAPACITY (64 * MIB)

void sample_queue_init(struct sample_queue *queue)
{
	*queue = (struct sample_queue){.lock = PTHREAD_MUTEX_INITIALIZER, .bell = bell_create()};
}

void sample_batch_deinit(struct sample_batch *batch)
{
	ARRAY_FREE(batch->samples);
	ARRAY_FREE(batch->frames);
}

void sample_queue_deinit(struct sample_queue *queue)
{
	sample_batch_deinit(&queue->pending);
	close(queue->bell);
}

static size_t batch_size(const struct sample_batch *batch)
{
	return batch->samples.count * sizeof(struct sample) +
	       batch->frames.count * sizeof(struct address);
}

bool sample_queue_push(struct sample_queue *queue, const struct sample *sample)
{
	pthread_mutex_lock(&queue->lock);
	struct sample_batch *batch = &queue->pending;
	size_t before = batch_size(batch);
	if (before < CAPACITY) {
		ARRAY_PUSH(batch->samples, *sample);
		ARRAY_RESIZE(batch->frames, batch->frames.count + sample->depth);
		memcpy(batch->frames.items + batch->frames.count - sample->depth, sample->frames,
		       sample->depth * sizeof(struct address));
	}
	if (before < WORTH_TAKING && batch_size(batch) >= WORTH_TAKING)
		bell_ring(queue->bell);
	pthread_mutex_unlock(&queue->lock);
	return before < CAPACITY;
}

void sample_queue_take(struct sample_queue *queue, struct sample_batch *batch)
{
	struct sample_batch emptied = *batch;
	emptied.samples.count = emptied.frames.count = 0;
	pthread_mutex_lock(&queue->lock);
	*batch = queue->pending;
	queue->pending = emptied;
	pthread_mutex_unlock(&queue->lock);

	const struct address *frames = batch->frames.items;
	ARRAY_EACH (sample, batch->samples) {
		sample->frames = frames;
		frames += sample->depth;
	}
}
