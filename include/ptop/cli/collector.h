/* The thread that owns the profile: it takes samples from the queue, names their addresses and
 * publishes snapshots. Reading debug info can keep it busy, but holds up neither keys nor sampling.
 * Snapshots borrow its strings, so release them all before destroying it. */
#pragma once

#include "ptop/sample/sampler.h"

struct collector;

/* With a delay of 0 it publishes nothing before collector_finish. */
struct collector *collector_start(struct sampler *sampler, struct sample_queue *queue,
                                  struct image_set *images, const char *command, int64_t delay_ns);
/* Call once the sampler has stopped. Returns the whole run, in full detail if asked. */
struct snapshot *collector_finish(struct collector *collector, bool detailed);
void collector_destroy(struct collector *collector);

int collector_bell(const struct collector *collector);        /* rings for each new snapshot */
struct snapshot *collector_take(struct collector *collector); /* the caller's to release; or NULL */

/* Until this is asked for, only hot functions get their inlined calls and lines. */
void collector_want_detail(struct collector *collector);
/* Returns the present time in the profile, and keeps earlier samples apart from later ones. */
int64_t collector_divide(struct collector *collector);
