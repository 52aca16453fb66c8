/* Runs a backend on a thread of its own, and chooses which: the fallback order is here. These
 * functions may be called from any other thread. */
#pragma once

#include "ptop/count/where.h"
#include "ptop/image/image.h"
#include "ptop/profile/snapshot.h"
#include "ptop/sample/event.h"
#include "ptop/sample/queue.h"

struct sampler_settings {
	const char *backend; /* a backend's name, or "auto" */
	int frequency_hz;    /* 0 for the backend's own */
	int64_t after_ns;
	int64_t duration_ns; /* 0 for no limit */
	bool wall;
	struct event event;         /* any but time needs the perf backend */
	const struct where *probes; /* whose strings it takes over */
	uint32_t probe_count;
	bool counts_exactly; /* whatever that costs the target */
	const pid_t *pids;
	uint32_t pid_count;
	pid_t only_tid;
	pid_t keeper; /* nonzero when the one pid is a launched program that has yet to exec */
};

struct sampler;

/* Returns once a backend is armed. When none works, the failure gives each one's reason. */
struct sampler *sampler_start(struct sampler_settings settings, struct image_set *images,
                              struct sample_queue *queue, struct failure *why);
void sampler_note_exec(struct sampler *sampler); /* the launched program has begun */
/* Takes the last samples and lets go of the target. It may be called again. */
void sampler_stop(struct sampler *sampler);
void sampler_destroy(struct sampler *sampler);

/* Lets go of the target until resumed, so that stopping ptop cannot hold it up. */
void sampler_pause(struct sampler *sampler);
void sampler_resume(struct sampler *sampler);
void sampler_switch_backend(struct sampler *sampler);
void sampler_sample_waits(struct sampler *sampler);
/* Starts counting, or stops when that is already being done. It takes over the strings. */
void sampler_toggle_probe(struct sampler *sampler, struct where where);
/* With `waits`, it returns once the probes have been sought in all that the target has loaded. */
void sampler_read_probes(struct sampler *sampler, struct readings *readings, bool waits);

/* Fills in all but the command and progress, and returns how far the queued samples reach. */
int64_t sampler_describe(struct sampler *sampler, struct run_info *run);
int64_t sampler_elapsed_ns(struct sampler *sampler);
int sampler_ended_bell(const struct sampler *sampler); /* rings when sampling ends by itself */
