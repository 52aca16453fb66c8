#include "ptop/sample/sampler.h"

#include "ptop/base/bell.h"
#include "ptop/base/clock.h"
#include "ptop/base/text.h"
#include "ptop/base/thread.h"
#include "ptop/sample/probe_set.h"
#include "ptop/sample/shift.h"

#include <stdio.h>
#include <unistd.h>

static const struct backend *const backends[] = {&perf_backend, &timer_backend, &ptrace_backend};

struct sampler {
	struct target target;
	struct shift shift;
	bool samples_time, is_automatic;
	size_t current;
	struct failure refusals[LENGTH(backends)];
	pthread_t thread;
	bool joined;
	int ended_bell;
};

static void list_refusals(const struct sampler *sampler, char *text, size_t size,
                          const char *indent)
{
	text[0] = '\0';
	for (size_t i = 0; i < LENGTH(backends); i++) {
		if (!sampler->refusals[i].message[0])
			continue;
		AUTO_FREE char *reason = failure_text(&sampler->refusals[i]);
		text_append(text, size, "%s%s%s: %.400s", *text ? "\n" : "", indent,
		            backends[i]->name, reason);
	}
}

/* Tries backends from the current one on, and runs the first that opens. */
static bool run_next_backend(struct sampler *sampler, bool any)
{
	struct shift *shift = &sampler->shift;
	for (size_t tries = any ? LENGTH(backends) : 1; tries > 0; tries--) {
		shift->backend = backends[sampler->current];
		shift->may_give_way =
		        sampler->is_automatic && sampler->current + 1 < LENGTH(backends);
		sampler->refusals[sampler->current].message[0] = '\0';
		list_refusals(sampler, shift->run.passed_over, sizeof shift->run.passed_over, "");
		shift_work(shift);
		sampler->refusals[sampler->current] = shift->refusal;
		if (shift->opened)
			return true;
		sampler->current = (sampler->current + 1) % LENGTH(backends);
	}
	return false;
}

static void *supervise(void *context)
{
	struct sampler *sampler = context;
	struct shift *shift = &sampler->shift;
	for (bool any = sampler->is_automatic; run_next_backend(sampler, any);
	     any = sampler->samples_time) {
		bool moves_on =
		        atomic_fetch_and(&shift->orders, ~(unsigned)ORDER_SWITCH) & ORDER_SWITCH ||
		        shift->refusal.message[0];
		if (shift->finished || !shift_await_next(shift))
			break;
		sampler->current = (sampler->current + moves_on) % LENGTH(backends);
	}
	probe_set_close(shift->sampling.probes, true);
	board_set_phase(&shift->board, PHASE_ENDED);
	bell_ring(sampler->ended_bell);
	return NULL;
}

static void init_shift(struct shift *shift, struct target *target,
                       const struct sampler_settings *settings, struct sample_queue *queue)
{
	*shift = (struct shift){
	        .sampling =
	                {
	                        .target = target,
	                        .ledger = {.event = settings->event,
	                                   .target = target,
	                                   .queue = queue,
	                                   .period_ns = MILLISECOND},
	                        .unwinder.debug_directories = target->images->debug_directories,
	                        .random = random_unpredictable(),
	                        .frequency_hz = settings->frequency_hz,
	                        .launched = settings->keeper != 0,
	                },
	        .run.pid = settings->pids[0],
	        .begin_ns = now_ns() + settings->after_ns,
	        .duration_ns = settings->duration_ns,
	        .orders = settings->wall ? ORDER_WALL : 0,
	        .bell = bell_create(),
	        .board = BOARD_INITIALIZER,
	};
	shift->sampling.probes =
	        probe_set_create(&shift->sampling, settings->probes, settings->probe_count,
	                         settings->keeper && !settings->after_ns, settings->counts_exactly);
}

static struct sampler *create(const struct sampler_settings *settings, struct image_set *images,
                              struct sample_queue *queue)
{
	struct sampler *sampler = NEW(struct sampler);
	sampler->target = (struct target){.images = images,
	                                  .only_tid = settings->only_tid,
	                                  .keeper = settings->keeper,
	                                  .own_pid = getpid()};
	for (uint32_t i = 0; i < settings->pid_count; i++)
		target_add_process(&sampler->target, settings->pids[i], NULL)->awaits_exec =
		        settings->keeper != 0;
	init_shift(&sampler->shift, &sampler->target, settings, queue);

	sampler->samples_time = event_is_time(&settings->event);
	sampler->is_automatic = sampler->samples_time && strcmp(settings->backend, "auto") == 0;
	sampler->ended_bell = bell_create();
	for (size_t i = 0; i < LENGTH(backends); i++)
		if (strcmp(backends[i]->name, settings->backend) == 0)
			sampler->current = i;
	return sampler;
}

struct sampler *sampler_start(struct sampler_settings settings, struct image_set *images,
                              struct sample_queue *queue, struct failure *why)
{
	struct sampler *sampler = create(&settings, images, queue);
	sampler->thread = thread_start(supervise, sampler);
	if (board_await_phase_after(&sampler->shift.board, PHASE_OPENING) != PHASE_ENDED ||
	    sampler->shift.opened)
		return sampler;

	char reasons[sizeof why->message - 128];
	list_refusals(sampler, reasons, sizeof reasons, "  ");
	fail(why, 0, "cannot sample %s%s%s:\n%s", settings.event.name,
	     sampler->samples_time ? "" : " in ", settings.keeper ? "the program" : "the process",
	     reasons);
	if (!sampler->samples_time)
		suggest(why, "only perf_event samples events; without -e, ptop samples time");
	else if (!sampler->is_automatic)
		suggest(why, "without --backend, ptop tries the others");
	sampler_destroy(sampler);
	return NULL;
}

static void give_order(struct sampler *sampler, enum order order)
{
	sampler->shift.orders |= order;
	bell_ring(sampler->shift.bell);
}

void sampler_note_exec(struct sampler *sampler)
{
	give_order(sampler, ORDER_EXEC);
}

void sampler_switch_backend(struct sampler *sampler)
{
	give_order(sampler, ORDER_SWITCH);
}

void sampler_sample_waits(struct sampler *sampler)
{
	give_order(sampler, ORDER_WALL);
}

void sampler_toggle_probe(struct sampler *sampler, struct where where)
{
	probe_set_toggle(sampler->shift.sampling.probes, where);
	bell_ring(sampler->shift.bell);
}

void sampler_read_probes(struct sampler *sampler, struct readings *readings, bool waits)
{
	probe_set_describe(sampler->shift.sampling.probes, readings, waits);
}

void sampler_pause(struct sampler *sampler)
{
	give_order(sampler, ORDER_PAUSE);
	board_await_phase_after(&sampler->shift.board, PHASE_RUNNING);
}

void sampler_resume(struct sampler *sampler)
{
	sampler->shift.orders &= ~(unsigned)ORDER_PAUSE;
	bell_ring(sampler->shift.bell);
}

void sampler_stop(struct sampler *sampler)
{
	give_order(sampler, ORDER_STOP);
	if (!sampler->joined)
		pthread_join(sampler->thread, NULL);
	sampler->joined = true;
}

void sampler_destroy(struct sampler *sampler)
{
	struct sampling *sampling = &sampler->shift.sampling;
	sampler_stop(sampler);
	probe_set_destroy(sampling->probes);
	target_deinit(&sampler->target);
	unwinder_deinit(&sampling->unwinder);
	ARRAY_FREE(sampling->stack.frames);
	close(sampler->shift.bell);
	close(sampler->ended_bell);
	free(sampler);
}

int64_t sampler_describe(struct sampler *sampler, struct run_info *run)
{
	return board_read(&sampler->shift.board, run);
}

int64_t sampler_elapsed_ns(struct sampler *sampler)
{
	return board_elapsed_ns(&sampler->shift.board);
}

int sampler_ended_bell(const struct sampler *sampler)
{
	return sampler->ended_bell;
}
