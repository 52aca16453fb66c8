#include "ptop/sample/sampler.h"

#include "ptop/base/clock.h"
#include "ptop/base/shelter.h"
#include "ptop/base/thread.h"
#include "ptop/sample/debug_registers.h"
#include "ptop/sample/probe_set.h"
#include "ptop/sample/stops.h"
#include "ptop/sample/tracer.h"
#include "ptop/sample/waits.h"
#include "ptop/target/scan.h"

#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#define SILENCE_NS (300 * MILLISECOND) /* of CPU time with no sample, after which auto moves on */

static const struct backend *const backends[] = {&perf_backend, &timer_backend, &ptrace_backend};

enum request {
	REQUEST_STOP = 1,
	REQUEST_PAUSE = 2,
	REQUEST_SWITCH = 4,
	REQUEST_WALL = 8,
	REQUEST_EXEC = 16
};
enum phase {
	PHASE_OPENING,
	PHASE_RUNNING,
	PHASE_PAUSED,
	PHASE_ENDED
};

struct sampler {
	struct sampler_settings settings;
	struct target target;
	struct sampling sampling;
	struct waits waits;
	size_t current;
	bool opened, counting, finished;
	struct failure refusals[LENGTH(backends)];
	struct ledger at_open;
	int64_t begin_ns, end_ns;
	pthread_t thread;
	bool joined;
	int bell, ended_bell;
	atomic_uint requests;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	enum phase phase;
	struct run_info run;
	int64_t start_ns, reached_ns;
};

static void set_phase(struct sampler *sampler, enum phase phase)
{
	pthread_mutex_lock(&sampler->lock);
	sampler->phase = phase;
	pthread_cond_broadcast(&sampler->changed);
	pthread_mutex_unlock(&sampler->lock);
}

static enum phase await_phase_after(struct sampler *sampler, enum phase phase)
{
	pthread_mutex_lock(&sampler->lock);
	while (sampler->phase <= phase)
		pthread_cond_wait(&sampler->changed, &sampler->lock);
	phase = sampler->phase;
	pthread_mutex_unlock(&sampler->lock);
	return phase;
}

static void list_refusals(const struct sampler *sampler, char *text, size_t size,
                          const char *indent)
{
	text[0] = '\0';
	for (size_t i = 0; i < LENGTH(backends); i++) {
		const struct failure *why = &sampler->refusals[i];
		size_t used = strlen(text);
		if (why->message[0])
			snprintf(text + used, size - used, "%s%s%s: %.200s%s%.200s",
			         used ? "\n" : "", indent, backends[i]->name, why->message,
			         why->remedy[0] ? "; " : "", why->remedy);
	}
}

static void publish(struct sampler *sampler, int64_t now)
{
	const struct ledger *ledger = &sampler->sampling.ledger;
	struct run_info *run = &sampler->run;
	int64_t sampled_ns = ledger->sampled_ns - sampler->at_open.sampled_ns;
	double samples = (double)(ledger->samples - sampler->at_open.samples);

	pthread_mutex_lock(&sampler->lock);
	snprintf(run->backend, sizeof run->backend, "%s", backends[sampler->current]->name);
	list_refusals(sampler, run->passed_over, sizeof run->passed_over, "");
	run->process_count = HASH_COUNT(sampler->target.processes);
	run->thread_count = target_live_threads(&sampler->target);
	run->rate_hz = sampled_ns > 0 ? samples / seconds_from_ns(sampled_ns)
	                              : 1 / seconds_from_ns(ledger->period_ns);
	if (!event_is_time(&ledger->event))
		run->rate_hz = 0; /* samples then follow the event, not a clock */
	snprintf(run->unit, sizeof run->unit, "%s", ledger->event.name);
	run->lost = ledger->lost;
	run->charged_ns = ledger->charged_ns;
	run->wall = sampler->requests & REQUEST_WALL;
	run->started = sampler->counting;
	sampler->start_ns = ledger->start_ns;
	sampler->reached_ns = sampler->counting ? now - ledger->start_ns : 0;
	pthread_mutex_unlock(&sampler->lock);
}

static bool samples_time(const struct sampler *sampler)
{
	return event_is_time(&sampler->settings.event);
}

static bool is_automatic(const struct sampler *sampler)
{
	return samples_time(sampler) && strcmp(sampler->settings.backend, "auto") == 0;
}

/* Whether the backend should give way, with the reason in its refusal. */
static bool is_unsuited(struct sampler *sampler)
{
	const struct ledger *ledger = &sampler->sampling.ledger, *start = &sampler->at_open;
	struct failure *why = &sampler->sampling.unsuited;
	if (ledger->samples == start->samples &&
	    ledger->thread_rows_ns - start->thread_rows_ns > SILENCE_NS + 20 * ledger->period_ns &&
	    ledger->user_ns - start->user_ns > SILENCE_NS)
		fail(why, 0, "it opened, but gave no samples while the target used the CPU");
	/* Changing backends would leave a gap in an exact count. */
	if (!why->message[0] || !is_automatic(sampler) ||
	    (sampler->sampling.probes->holds_launch && sampler->sampling.tracer->stops_all) ||
	    sampler->current + 1 == LENGTH(backends))
		return false;
	sampler->refusals[sampler->current] = *why;
	return true;
}

static bool has_target_ended(struct sampler *sampler)
{
	if (target_live_threads(&sampler->target))
		return false;
	target_scan(&sampler->target);
	return !target_live_threads(&sampler->target);
}

/* The first screens need news soon; later, each look costs more than it tells. */
static int64_t next_settlement_ns(const struct sampler *sampler, int64_t spent_ns, int64_t now)
{
	int64_t pause_ns =
	        CLAMP((now - sampler->sampling.ledger.start_ns) / 3, 15 * MILLISECOND, SECOND / 3);
	return MIN(now + CLAMP(100 * spent_ns, pause_ns, pause_ns * 5), sampler->end_ns);
}

/* Returns when to settle again. */
static int64_t settle(struct sampler *sampler, int64_t now)
{
	int64_t spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	/* A thread not yet found would be written off as short-lived, and later counted again. */
	if (sampler->sampling.tracer->stops_all)
		target_scan(&sampler->target);
	ledger_settle(&sampler->sampling.ledger, false);
	publish(sampler, now);
	return next_settlement_ns(sampler, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - spent_ns, now);
}

static void sample_until_told(struct sampler *sampler, const struct backend *backend)
{
	struct sampling *sampling = &sampler->sampling;
	struct pollfd sources[] = {{sampler->bell, POLLIN, 0},
	                           {sampling->descriptor, POLLIN, 0},
	                           {sampling->tracer->descriptor, POLLIN, 0}};
	for (int64_t settle_ns = 0;;) {
		int64_t now = now_ns();
		if (sources[0].revents)
			bell_clear(sampler->bell);
		unsigned requests = sampler->requests;
		sampling->released = requests & REQUEST_EXEC;
		probe_set_update_toll(sampling->probes);
		if (sources[2].revents)
			tracer_handle_stops(sampling);
		backend->collect(sampling, now);
		sampler->finished = requests & REQUEST_STOP || now >= sampler->end_ns;
		if (sampler->finished || requests & (REQUEST_PAUSE | REQUEST_SWITCH))
			return;

		if (now >= settle_ns) {
			settle_ns = settle(sampler, now);
			sampler->finished = has_target_ended(sampler);
			if (sampler->finished || is_unsuited(sampler))
				return;
		}
		int64_t stop_ns = stops_tick(sampling, now);
		int64_t wait_ns = requests & REQUEST_WALL
		                          ? waits_tick(&sampler->waits, sampling, now)
		                          : NEVER;
		int64_t retry_ns = tracer_retry_parked(sampling, now);
		int64_t probe_ns = probe_set_tick(sampling->probes, now_ns());
		probe_ns = MIN(probe_ns, retry_ns);
		if (sampling->probes->wants_shelter)
			return;
		poll_until(sources, LENGTH(sources),
		           MIN(MIN(settle_ns, probe_ns), MIN(stop_ns, wait_ns)));
	}
}

static void count_with(struct sampler *sampler, const struct backend *backend)
{
	struct ledger *ledger = &sampler->sampling.ledger;
	if (!sampler->counting) {
		ledger->start_ns = now_ns();
		sampler->end_ns = sampler->settings.duration_ns
		                          ? ledger->start_ns + sampler->settings.duration_ns
		                          : NEVER;
		sampler->counting = true;
	}
	ledger_open(ledger);
	sampler->at_open = *ledger;
	publish(sampler, now_ns());
	probe_set_open(sampler->sampling.probes);
	set_phase(sampler, PHASE_RUNNING);

	sampler->sampling.catch_up = backend->collect;
	sample_until_told(sampler, backend);
	sampler->sampling.catch_up = NULL;
	probe_set_close(sampler->sampling.probes, sampler->finished);
	waits_finish(&sampler->waits, &sampler->sampling);
	stops_finish(&sampler->sampling);
	ledger_settle(ledger, true);
	publish(sampler, now_ns());
}

/* Under --after, the first opening only proves that the backend works. */
static void run_backend(void *context)
{
	struct sampler *sampler = context;
	struct sampling *sampling = &sampler->sampling;
	const struct backend *backend = backends[sampler->current];
	struct failure *why = &sampler->refusals[sampler->current];

	prctl(PR_SET_TIMERSLACK, 1); /* or ticks would ride on the target's own timers */
	sampling->descriptor = -1;
	sampling->polls_maps = false;
	sampling->unsuited.message[0] = '\0';
	target_scan(&sampler->target);
	tracer_open(sampling);
	sampler->opened = backend->open(sampling, why);
	if (sampler->opened) {
		why->message[0] = '\0';
		if (now_ns() >= sampler->begin_ns)
			count_with(sampler, backend);
		backend->close(sampling);
	}
	tracer_close(sampling);
}

static void run_backend_safely(void *context)
{
	struct sampling *sampling = &((struct sampler *)context)->sampling;
	sampling->is_sheltered |= sampling->probes->wants_shelter;
	if (sampling->is_sheltered)
		shelter_run(run_backend, context, debug_registers_rescue);
	else
		run_backend(context);
}

/* Tries backends from the current one on, and runs the first that opens. */
static bool run_next_backend(struct sampler *sampler, bool any)
{
	for (size_t tries = any ? LENGTH(backends) : 1; tries > 0; tries--) {
		thread_run_to_end(run_backend_safely, sampler);
		if (sampler->opened)
			return true;
		sampler->current = (sampler->current + 1) % LENGTH(backends);
	}
	return false;
}

/* Sleeps through --after and pauses. False when sampling is over. */
static bool await_turn(struct sampler *sampler)
{
	for (;;) {
		bell_clear(sampler->bell);
		unsigned requests = sampler->requests;
		if (requests & REQUEST_EXEC && sampler->target.processes)
			sampler->target.processes->awaits_exec = false;
		if (requests & REQUEST_STOP || (!sampler->counting && has_target_ended(sampler)))
			return false;
		if (!(requests & REQUEST_PAUSE) && now_ns() >= sampler->begin_ns)
			return true;
		publish(sampler, now_ns());
		set_phase(sampler, requests & REQUEST_PAUSE ? PHASE_PAUSED : PHASE_RUNNING);
		poll_until(&(struct pollfd){sampler->bell, POLLIN, 0}, 1,
		           requests & REQUEST_PAUSE
		                   ? NEVER
		                   : MIN(sampler->begin_ns, now_ns() + SECOND / 4));
	}
}

static void *supervise(void *context)
{
	struct sampler *sampler = context;
	for (bool any = is_automatic(sampler); run_next_backend(sampler, any);
	     any = samples_time(sampler)) {
		bool moves_on = atomic_fetch_and(&sampler->requests, ~(unsigned)REQUEST_SWITCH) &
		                        REQUEST_SWITCH ||
		                sampler->refusals[sampler->current].message[0];
		if (sampler->finished || !await_turn(sampler))
			break;
		sampler->current = (sampler->current + moves_on) % LENGTH(backends);
	}
	probe_set_close(sampler->sampling.probes, true);
	pthread_mutex_lock(&sampler->lock);
	sampler->run.ended = true;
	pthread_mutex_unlock(&sampler->lock);
	set_phase(sampler, PHASE_ENDED);
	bell_ring(sampler->ended_bell);
	return NULL;
}

static struct sampler *create(struct sampler_settings settings, struct image_set *images,
                              struct sample_queue *queue)
{
	struct sampler *sampler = NEW(struct sampler);
	*sampler = (struct sampler){
	        .settings = settings,
	        .target = {.images = images,
	                   .only_tid = settings.only_tid,
	                   .keeper = settings.keeper,
	                   .own_pid = getpid()},
	        .sampling =
	                {
	                        .target = &sampler->target,
	                        .ledger = {.event = settings.event,
	                                   .target = &sampler->target,
	                                   .queue = queue,
	                                   .period_ns = MILLISECOND},
	                        .unwinder.debug_directories = images->debug_directories,
	                        .random = random_unpredictable(),
	                        .frequency_hz = settings.frequency_hz,
	                        .launched = settings.keeper != 0,
	                },
	        .begin_ns = now_ns() + settings.after_ns,
	        .bell = bell_create(),
	        .ended_bell = bell_create(),
	        .requests = settings.wall ? REQUEST_WALL : 0,
	        .lock = PTHREAD_MUTEX_INITIALIZER,
	        .changed = PTHREAD_COND_INITIALIZER,
	        .run.pid = settings.pids[0],
	};
	sampler->sampling.probes =
	        probe_set_create(&sampler->sampling, settings.probes, settings.probe_count,
	                         settings.keeper && !settings.after_ns, settings.counts_exactly);
	for (uint32_t i = 0; i < settings.pid_count; i++)
		target_add_process(&sampler->target, settings.pids[i], NULL)->awaits_exec =
		        settings.keeper != 0;
	for (size_t i = 0; i < LENGTH(backends); i++)
		if (strcmp(backends[i]->name, settings.backend) == 0)
			sampler->current = i;
	return sampler;
}

struct sampler *sampler_start(struct sampler_settings settings, struct image_set *images,
                              struct sample_queue *queue, struct failure *why)
{
	struct sampler *sampler = create(settings, images, queue);
	sampler->thread = thread_start(supervise, sampler);
	if (await_phase_after(sampler, PHASE_OPENING) != PHASE_ENDED || sampler->opened)
		return sampler;

	char reasons[sizeof why->message - 128];
	list_refusals(sampler, reasons, sizeof reasons, "  ");
	fail(why, 0, "cannot sample %s%s%s:\n%s", settings.event.name,
	     samples_time(sampler) ? "" : " in ", settings.keeper ? "the program" : "the process",
	     reasons);
	if (!samples_time(sampler))
		suggest(why, "only perf_event samples events; without -e, ptop samples time");
	else if (!is_automatic(sampler))
		suggest(why, "without --backend, ptop tries the others");
	sampler_destroy(sampler);
	return NULL;
}

static void request(struct sampler *sampler, enum request request)
{
	sampler->requests |= request;
	bell_ring(sampler->bell);
}

void sampler_note_exec(struct sampler *sampler)
{
	request(sampler, REQUEST_EXEC);
}

void sampler_switch_backend(struct sampler *sampler)
{
	request(sampler, REQUEST_SWITCH);
}

void sampler_sample_waits(struct sampler *sampler)
{
	request(sampler, REQUEST_WALL);
}

void sampler_toggle_probe(struct sampler *sampler, struct where where)
{
	probe_set_toggle(sampler->sampling.probes, where);
	bell_ring(sampler->bell);
}

void sampler_read_probes(struct sampler *sampler, struct readings *readings, bool waits)
{
	probe_set_describe(sampler->sampling.probes, readings, waits);
}

void sampler_pause(struct sampler *sampler)
{
	request(sampler, REQUEST_PAUSE);
	await_phase_after(sampler, PHASE_RUNNING);
}

void sampler_resume(struct sampler *sampler)
{
	sampler->requests &= ~(unsigned)REQUEST_PAUSE;
	bell_ring(sampler->bell);
}

void sampler_stop(struct sampler *sampler)
{
	request(sampler, REQUEST_STOP);
	if (!sampler->joined)
		pthread_join(sampler->thread, NULL);
	sampler->joined = true;
}

void sampler_destroy(struct sampler *sampler)
{
	sampler_stop(sampler);
	probe_set_destroy(sampler->sampling.probes);
	target_deinit(&sampler->target);
	unwinder_deinit(&sampler->sampling.unwinder);
	ARRAY_FREE(sampler->sampling.stack.frames);
	close(sampler->bell);
	close(sampler->ended_bell);
	free(sampler);
}

int64_t sampler_describe(struct sampler *sampler, struct run_info *run)
{
	pthread_mutex_lock(&sampler->lock);
	*run = sampler->run;
	int64_t reached_ns = sampler->reached_ns;
	pthread_mutex_unlock(&sampler->lock);
	return reached_ns;
}

int64_t sampler_elapsed_ns(struct sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);
	int64_t elapsed_ns = sampler->run.started ? now_ns() - sampler->start_ns : 0;
	pthread_mutex_unlock(&sampler->lock);
	return elapsed_ns;
}

int sampler_ended_bell(const struct sampler *sampler)
{
	return sampler->ended_bell;
}
