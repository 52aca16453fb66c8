#include "ptop/sample/shift.h"

#include "ptop/base/bell.h"
#include "ptop/base/clock.h"
#include "ptop/base/punctual.h"
#include "ptop/base/shelter.h"
#include "ptop/base/thread.h"
#include "ptop/sample/debug_registers.h"
#include "ptop/sample/probe_set.h"
#include "ptop/sample/stops.h"
#include "ptop/sample/tracer.h"
#include "ptop/target/scan.h"

#include <poll.h>
#include <stdio.h>

#define SILENCE_NS (300 * MILLISECOND) /* of CPU time with no sample, after which auto moves on */

static void publish(struct shift *shift, int64_t now)
{
	const struct ledger *ledger = &shift->sampling.ledger;
	struct run_info *run = &shift->run;
	int64_t sampled_ns = ledger->sampled_ns - shift->at_open.sampled_ns;
	double samples = (double)(ledger->samples - shift->at_open.samples);

	snprintf(run->backend, sizeof run->backend, "%s", shift->backend->name);
	snprintf(run->unit, sizeof run->unit, "%s", ledger->event.name);
	run->process_count = HASH_COUNT(ledger->target->processes);
	run->thread_count = target_live_threads(ledger->target);
	run->rate_hz = sampled_ns > 0 ? samples / seconds_from_ns(sampled_ns)
	                              : 1 / seconds_from_ns(ledger->period_ns);
	if (!event_is_time(&ledger->event))
		run->rate_hz = 0; /* samples then follow the event, not a clock */
	run->lost = ledger->lost;
	run->charged_ns = ledger->charged_ns;
	run->wall = shift->orders & ORDER_WALL;
	board_post(&shift->board, run, ledger->start_ns, now);
}

static bool gives_way(struct shift *shift)
{
	struct sampling *sampling = &shift->sampling;
	const struct ledger *ledger = &sampling->ledger, *start = &shift->at_open;
	if (ledger->samples == start->samples &&
	    ledger->thread_rows_ns - start->thread_rows_ns > SILENCE_NS + 20 * ledger->period_ns &&
	    ledger->user_ns - start->user_ns > SILENCE_NS)
		fail(&sampling->unsuited, 0,
		     "it opened, but gave no samples while the target used the CPU");

	/* A change of backend would leave a gap in an exact count, and stops still give samples. */
	bool is_needed = sampling->probes->holds_launch && sampling->tracer->stops_all;
	if (!sampling->unsuited.message[0] || !shift->may_give_way || is_needed)
		return false;
	shift->refusal = sampling->unsuited;
	return true;
}

static bool has_ended(struct target *target)
{
	if (target_live_threads(target))
		return false;
	target_scan(target);
	return !target_live_threads(target);
}

/* The first screens need news soon; later, each look costs more than it tells. */
static int64_t next_settlement_ns(const struct shift *shift, int64_t spent_ns, int64_t now)
{
	int64_t pause_ns =
	        CLAMP((now - shift->sampling.ledger.start_ns) / 3, 15 * MILLISECOND, SECOND / 3);
	return MIN(now + CLAMP(100 * spent_ns, pause_ns, pause_ns * 5), shift->end_ns);
}

/* Returns when to settle again. */
static int64_t settle(struct shift *shift, int64_t now)
{
	int64_t start_cpu_ns = own_cpu_ns();
	/* A thread not yet found would be written off as short-lived, and later counted again. */
	if (shift->sampling.tracer->stops_all)
		target_scan(shift->sampling.target);
	probe_set_review(shift->sampling.probes);
	ledger_settle(&shift->sampling.ledger, false);
	publish(shift, now);
	return next_settlement_ns(shift, own_cpu_ns() - start_cpu_ns, now);
}

/* Returns when something is next due. */
static int64_t tick(struct shift *shift, unsigned orders, int64_t now)
{
	struct sampling *sampling = &shift->sampling;
	int64_t stop_ns = stops_tick(sampling, now);
	int64_t wait_ns = orders & ORDER_WALL ? waits_tick(&shift->waits, sampling, now) : NEVER;
	int64_t retry_ns = tracer_retry_parked(sampling, now);
	int64_t probe_ns = probe_set_tick(sampling->probes, now_ns());
	return MIN(MIN(stop_ns, wait_ns), MIN(retry_ns, probe_ns));
}

static void sample_until_told(struct shift *shift)
{
	struct sampling *sampling = &shift->sampling;
	struct pollfd sources[] = {{shift->bell, POLLIN, 0},
	                           {sampling->descriptor, POLLIN, 0},
	                           {sampling->tracer->descriptor, POLLIN, 0}};
	for (int64_t settle_ns = 0;;) {
		int64_t now = now_ns();
		if (sources[0].revents)
			bell_clear(shift->bell);
		unsigned orders = shift->orders;
		sampling->released = orders & ORDER_EXEC;
		probe_set_update_toll(sampling->probes);
		if (sources[2].revents)
			tracer_handle_stops(sampling);
		shift->backend->collect(sampling, now);
		shift->finished = orders & ORDER_STOP || now >= shift->end_ns;
		if (shift->finished || orders & (ORDER_PAUSE | ORDER_SWITCH))
			return;

		if (now >= settle_ns) {
			settle_ns = settle(shift, now);
			shift->finished = has_ended(sampling->target);
			if (shift->finished || gives_way(shift))
				return;
		}
		int64_t due_ns = tick(shift, orders, now);
		if (sampling->probes->wants_shelter)
			return;
		poll_until(sources, LENGTH(sources), MIN(settle_ns, due_ns));
	}
}

static void sample(struct shift *shift)
{
	struct sampling *sampling = &shift->sampling;
	struct ledger *ledger = &sampling->ledger;
	if (!shift->run.started) {
		ledger->start_ns = now_ns();
		shift->end_ns = shift->duration_ns ? ledger->start_ns + shift->duration_ns : NEVER;
		shift->run.started = true;
	}
	ledger_open(ledger);
	shift->at_open = *ledger;
	publish(shift, now_ns());
	probe_set_open(sampling->probes);
	board_set_phase(&shift->board, PHASE_RUNNING);

	sampling->catch_up = shift->backend->collect;
	sample_until_told(shift);
	sampling->catch_up = NULL;
	probe_set_close(sampling->probes, shift->finished);
	waits_finish(&shift->waits, sampling);
	stops_finish(sampling);
	ledger_settle(ledger, true);
	publish(shift, now_ns());
}

static void run_backend(void *context)
{
	struct shift *shift = context;
	struct sampling *sampling = &shift->sampling;
	punctual_begin();
	sampling->descriptor = -1;
	sampling->polls_maps = false;
	sampling->unsuited.message[0] = '\0';
	target_scan(sampling->target);
	tracer_open(sampling);
	shift->opened = shift->backend->open(sampling, &shift->refusal);
	if (shift->opened) {
		shift->refusal.message[0] = '\0';
		if (now_ns() >= shift->begin_ns)
			sample(shift);
		shift->backend->close(sampling);
	}
	tracer_close(sampling);
}

static void run_sheltered(void *shift)
{
	shelter_run(run_backend, shift, debug_registers_rescue);
}

void shift_work(struct shift *shift)
{
	shift->sampling.is_sheltered |= shift->sampling.probes->wants_shelter;
	thread_run_to_end(shift->sampling.is_sheltered ? run_sheltered : run_backend, shift);
}

bool shift_await_next(struct shift *shift)
{
	struct target *target = shift->sampling.target;
	for (;;) {
		bell_clear(shift->bell);
		unsigned orders = shift->orders;
		bool is_paused = orders & ORDER_PAUSE;
		if (orders & ORDER_EXEC && target->processes)
			target->processes->awaits_exec = false;
		if (orders & ORDER_STOP || (!shift->run.started && has_ended(target)))
			return false;
		publish(shift, now_ns());
		board_set_phase(&shift->board, is_paused ? PHASE_PAUSED : PHASE_RUNNING);
		if (!is_paused && now_ns() >= shift->begin_ns)
			return true;
		poll_until(&(struct pollfd){shift->bell, POLLIN, 0}, 1,
		           is_paused ? NEVER : MIN(shift->begin_ns, now_ns() + SECOND / 4));
	}
}
