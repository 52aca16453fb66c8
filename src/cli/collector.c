#include "ptop/cli/collector.h"

#include "ptop/base/bell.h"
#include "ptop/base/clock.h"
#include "ptop/base/thread.h"
#include "ptop/profile/profile.h"
#include "ptop/symbol/detailer.h"
#include "ptop/symbol/reclaimer.h"
#include "ptop/target/census.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FIRST_REFRESH_NS (25 * MILLISECOND)
#define DETAIL_TURN_NS (150 * MILLISECOND)
#define DOWNLOAD_POLL_NS (100 * MILLISECOND)
#define STALLED_DOWNLOAD_NS (5 * SECOND)

struct collector {
	struct sampler *sampler;
	struct sample_queue *queue;
	const char *command;
	int64_t delay_ns;
	struct profile profile;
	struct resolver resolver;
	struct detailer detailer;
	struct reclaimer reclaimer;
	struct sample_batch batch;
	struct run_info run;
	int64_t reached_ns;
	bool shown_names;
	pthread_t thread;
	int bell, published_bell;
	atomic_bool finishing, wants_detail, hurried;
	_Atomic int64_t division_ns;
	_Atomic(struct snapshot *) published;
};

static void name_new_locations(struct collector *collector)
{
	struct stacks *stacks = &collector->profile.stacks;
	ARRAY_EACH (location, stacks->new_locations) {
		resolver_set_location(&collector->resolver, *location,
		                      stacks->addresses.items[*location]);
		collector->detailer.all_done_below =
		        MIN(collector->detailer.all_done_below, *location);
	}
	stacks->new_locations.count = 0;
}

static void absorb_samples(struct collector *collector)
{
	int64_t reached_ns = sampler_describe(collector->sampler, &collector->run);
	collector->reached_ns = MAX(collector->reached_ns, reached_ns);
	reclaimer_take_retired(&collector->reclaimer, collector->resolver.images);
	sample_queue_take(collector->queue, &collector->batch);
	int64_t division_ns = atomic_exchange(&collector->division_ns, 0);
	if (division_ns)
		profile_divide(&collector->profile, division_ns);

	resolver_pin_all(&collector->resolver, collector->batch.frames.items,
	                 collector->batch.frames.count);
	ARRAY_EACH (sample, collector->batch.samples) {
		profile_add(&collector->profile, sample);
		collector->reached_ns = MAX(collector->reached_ns, sample->time_ns);
	}
	name_new_locations(collector);
	reclaimer_run(&collector->reclaimer, &collector->resolver, &collector->profile.stacks);
}

static struct snapshot *take_snapshot(struct collector *collector, bool detailed,
                                      const char *progress)
{
	struct snapshot *snapshot = snapshot_create();
	snapshot->run = collector->run;
	snprintf(snapshot->run.command, sizeof snapshot->run.command, "%s", collector->command);
	snprintf(snapshot->run.progress, sizeof snapshot->run.progress, "%s", progress);
	snapshot->detailed = detailed;
	profile_export(&collector->profile, collector->reached_ns, &snapshot->counts);
	catalog_copy(&snapshot->catalog, &collector->resolver.book.catalog);
	sampler_read_probes(collector->sampler, &snapshot->readings, false);
	readings_weigh(snapshot);
	if (collector->delay_ns && collector->wants_detail)
		census_take(&snapshot->counts, collector->run.pid);
	return snapshot;
}

static void publish(struct collector *collector, bool detailed, const char *progress)
{
	if (!collector->delay_ns)
		return;
	reclaimer_drop_returned(&collector->reclaimer);
	struct snapshot *snapshot = take_snapshot(collector, detailed, progress);
	reclaimer_lend(&collector->reclaimer, snapshot);
	snapshot_release(atomic_exchange(&collector->published, snapshot));
	bell_ring(collector->published_bell);
}

/* Returns whether there is detail left to read at once. */
static bool refresh(struct collector *collector)
{
	static const char reading[] = "reading debug info";
	/* The first rows appear before any DWARF is opened, however long that takes. */
	if (!collector->shown_names && collector->profile.entry_count) {
		publish(collector, false, reading);
		collector->shown_names = true;
	}

	bool everything = collector->wants_detail || collector->run.ended;
	bool done =
	        detailer_run(&collector->detailer, &collector->resolver,
	                     everything ? NULL : &collector->profile, now_ns() + DETAIL_TURN_NS);
	publish(collector, done && everything, done ? collector->resolver.progress : reading);
	return !done;
}

static int64_t pause_before_refresh_ns(const struct collector *collector)
{
	if (collector->resolver.progress[0])
		return 2 * DOWNLOAD_POLL_NS;
	if (collector->run.ended)
		return 3600 * SECOND;
	int64_t delay_ns = collector->delay_ns ? collector->delay_ns : SECOND;
	return collector->run.started ? CLAMP(collector->reached_ns, FIRST_REFRESH_NS, delay_ns)
	                              : MIN(delay_ns, SECOND / 10);
}

static void *collect(void *context)
{
	struct collector *collector = context;
	struct pollfd bells[] = {{collector->bell, POLLIN, 0},
	                         {collector->queue->bell, POLLIN, 0},
	                         {collector->resolver.images->retired_bell, POLLIN, 0},
	                         {sampler_ended_bell(collector->sampler), POLLIN, 0}};
	for (int64_t refresh_ns = now_ns() + FIRST_REFRESH_NS; !collector->finishing;) {
		poll_until(bells, LENGTH(bells), refresh_ns);
		for (size_t i = 0; i < 3; i++)
			if (bells[i].revents)
				bell_clear(bells[i].fd);
		bool just_ended = bells[3].revents;
		bells[3].fd = just_ended ? -1 : bells[3].fd;

		absorb_samples(collector);
		if ((atomic_exchange(&collector->hurried, false) || just_ended ||
		     now_ns() >= refresh_ns) &&
		    !collector->finishing)
			refresh_ns = refresh(collector)
			                     ? 0
			                     : now_ns() + pause_before_refresh_ns(collector);
	}
	return NULL;
}

struct collector *collector_start(struct sampler *sampler, struct sample_queue *queue,
                                  struct image_set *images, const char *command, int64_t delay_ns)
{
	struct collector *collector = NEW(struct collector);
	*collector = (struct collector){
	        .sampler = sampler,
	        .queue = queue,
	        .command = command,
	        .delay_ns = delay_ns,
	        .bell = bell_create(),
	        .published_bell = bell_create(),
	        .wants_detail = !delay_ns,
	};
	profile_init(&collector->profile, delay_ns ? PROFILE_SCREEN_LIMITS : PROFILE_BATCH_LIMITS);
	resolver_init(&collector->resolver, images);
	collector->thread = thread_start(collect, collector);
	return collector;
}

/* Waits for downloads for as long as they make progress. */
static void read_all_detail(struct collector *collector)
{
	const char *progress = collector->resolver.progress;
	char last[sizeof collector->resolver.progress] = "";
	for (int64_t moved_ns = now_ns(); now_ns() - moved_ns < STALLED_DOWNLOAD_NS;) {
		detailer_run(&collector->detailer, &collector->resolver, NULL, NEVER);
		if (!progress[0])
			return;
		if (strcmp(last, progress) != 0)
			moved_ns = now_ns();
		memcpy(last, progress, sizeof last);
		poll_until(NULL, 0, now_ns() + DOWNLOAD_POLL_NS);
	}
}

struct snapshot *collector_finish(struct collector *collector, bool detailed)
{
	collector->finishing = true;
	bell_ring(collector->bell);
	pthread_join(collector->thread, NULL);
	absorb_samples(collector);
	if (detailed)
		read_all_detail(collector);
	return take_snapshot(collector, detailed, collector->resolver.progress);
}

void collector_destroy(struct collector *collector)
{
	snapshot_release(collector->published);
	reclaimer_deinit(&collector->reclaimer);
	profile_deinit(&collector->profile);
	resolver_deinit(&collector->resolver);
	sample_batch_deinit(&collector->batch);
	close(collector->bell);
	close(collector->published_bell);
	free(collector);
}

int collector_bell(const struct collector *collector)
{
	return collector->published_bell;
}

struct snapshot *collector_take(struct collector *collector)
{
	bell_clear(collector->published_bell);
	return atomic_exchange(&collector->published, NULL);
}

static void refresh_soon(struct collector *collector)
{
	collector->hurried = true;
	bell_ring(collector->bell);
}

void collector_want_detail(struct collector *collector)
{
	if (!atomic_exchange(&collector->wants_detail, true))
		refresh_soon(collector);
}

int64_t collector_divide(struct collector *collector)
{
	int64_t time_ns = sampler_elapsed_ns(collector->sampler);
	collector->division_ns = time_ns;
	refresh_soon(collector);
	return time_ns;
}
