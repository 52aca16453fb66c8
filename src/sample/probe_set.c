#include "ptop/sample/probe_set.h"

#include "ptop/base/clock.h"
#include "ptop/base/seccomp.h"
#include "ptop/sample/follow.h"
#include "ptop/sample/placements.h"
#include "ptop/sample/tracer.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#define PUBLISH_NS (40 * MILLISECOND)
#define REST_PER_WORK 20

struct probe_set *probe_set_create(struct sampling *sampling, const struct where *wheres,
                                   uint32_t count, bool from_birth, bool is_exact)
{
	struct probe_set *set = NEW(struct probe_set);
	*set = (struct probe_set){.sampling = sampling,
	                          .is_exact = is_exact,
	                          .availability = 1,
	                          .lock = PTHREAD_MUTEX_INITIALIZER,
	                          .changed = PTHREAD_COND_INITIALIZER};
	for (uint32_t i = 0; i < count; i++)
		ARRAY_PUSH(set->list, probe_create(set, wheres[i], from_birth));
	set->is_starting = set->wants_shelter = from_birth && count && seccomp_allows(SYS_ptrace);
	return set;
}

void probe_set_destroy(struct probe_set *set)
{
	ARRAY_EACH (probe, set->list)
		probe_destroy(*probe);
	ARRAY_EACH (where, set->requests)
		where_deinit(where);
	ARRAY_FREE(set->list);
	ARRAY_FREE(set->requests);
	ARRAY_FREE(set->readings.list);
	toll_deinit(&set->sampling->ledger.toll);
	free(set);
}

static void publish(struct probe_set *set)
{
	pthread_mutex_lock(&set->lock);
	ARRAY_RESIZE(set->readings.list, set->list.count);
	bool is_settled = !set->is_starting;
	for (uint32_t i = 0; i < set->list.count; i++) {
		probe_read(set->list.items[i], &set->readings.list.items[i]);
		is_settled &= set->readings.list.items[i].kind != READING_SOUGHT;
	}
	set->is_settled = is_settled;
	pthread_cond_broadcast(&set->changed);
	pthread_mutex_unlock(&set->lock);
	set->published_ns = now_ns();
}

void probe_set_describe(struct probe_set *set, struct readings *readings, bool waits)
{
	pthread_mutex_lock(&set->lock);
	while (waits && !set->is_settled)
		pthread_cond_wait(&set->changed, &set->lock);
	ARRAY_COPY(readings->list, set->readings.list);
	pthread_mutex_unlock(&set->lock);
}

void probe_set_open(struct probe_set *set)
{
	struct process *first = set->sampling->target->processes;
	set->wants_shelter = false;
	set->holds_launch = set->is_starting =
	        set->is_starting && first && follow_start(set->sampling, first);
	publish(set);
}

void probe_set_review(struct probe_set *set)
{
	ARRAY_EACH (probe, set->list)
		if ((*probe)->started || (*probe)->was_absent)
			probe_review(*probe, now_ns());
}

void probe_set_close(struct probe_set *set, bool for_good)
{
	if (set->sampling->tracer)
		probe_set_review(set);
	set->holds_launch = set->is_starting = false;
	ARRAY_EACH (probe, set->list) {
		probe_lift(*probe, for_good);
		(*probe)->searching &= !for_good;
	}
	publish(set);
}

void probe_set_toggle(struct probe_set *set, struct where where)
{
	pthread_mutex_lock(&set->lock);
	ARRAY_PUSH(set->requests, where);
	pthread_mutex_unlock(&set->lock);
}

static void remove_probe(struct probe_set *set, uint32_t index)
{
	probe_destroy(set->list.items[index]);
	memmove(set->list.items + index, set->list.items + index + 1,
	        (--set->list.count - index) * sizeof *set->list.items);
}

/* A refusal has been seen by the time of the next request, and makes way for it. */
static void toggle(struct probe_set *set, struct where where)
{
	bool adds = true;
	for (uint32_t i = set->list.count; i-- > 0;) {
		const struct probe *probe = set->list.items[i];
		bool is_same = strcmp(probe->locator.where.text, where.text) == 0;
		adds &= !is_same || probe->locator.where.timed != where.timed;
		if (is_same || probe_is_refused(probe))
			remove_probe(set, i);
	}
	if (adds && set->list.count < MAX_READINGS)
		ARRAY_PUSH(set->list, probe_create(set, where, false));
	else
		where_deinit(&where);
}

static bool take_requests(struct probe_set *set)
{
	pthread_mutex_lock(&set->lock);
	__typeof__(set->requests) requests = set->requests;
	set->requests = (__typeof__(requests)){0};
	pthread_mutex_unlock(&set->lock);
	ARRAY_EACH (where, requests)
		toggle(set, *where);
	free(requests.items);
	return requests.count > 0;
}

static bool has_pending_probe(const struct probe_set *set)
{
	ARRAY_EACH (probe, set->list)
		if ((*probe)->from_birth && !(*probe)->started && !probe_is_refused(*probe))
			return true;
	return false;
}

int64_t probe_set_tick(struct probe_set *set, int64_t now)
{
	bool has_news = take_requests(set);
	int64_t next_ns = NEVER;
	ARRAY_EACH (probe, set->list) {
		bool was_searching = (*probe)->searching;
		int64_t due_ns = probe_tick(*probe, now);
		next_ns = MIN(next_ns, due_ns);
		has_news |= was_searching != (*probe)->searching;
	}
	/* Being traced costs something too, which only an exact count is worth. */
	set->holds_launch &= set->is_exact || set->is_starting || has_pending_probe(set);
	if (has_news || (set->list.count && now - set->published_ns >= PUBLISH_NS))
		publish(set);
	return next_ns;
}

void probe_set_update_toll(struct probe_set *set)
{
	int64_t start_ns = set->list.count ? now_ns() : 0;
	if (start_ns <= set->next_toll_ns)
		return;
	ARRAY_EACH (probe, set->list)
		placements_read(*probe);
	set->next_toll_ns = start_ns + MIN(REST_PER_WORK * (now_ns() - start_ns), PUBLISH_NS);
}

bool probe_set_needs_tracer(const struct probe_set *set)
{
	ARRAY_EACH (probe, set->list)
		ARRAY_EACH (placement, (*probe)->placements)
			if ((*placement)->mechanism == &tracer_mechanism)
				return true;
	return set->holds_launch;
}

bool probe_set_is_in_place(const struct probe_set *set, const struct process *process)
{
	ARRAY_EACH (probe, set->list) {
		bool is_placed = probe_is_refused(*probe);
		ARRAY_EACH (placement, (*probe)->placements) {
			if (!placement_covers(*placement, process))
				continue;
			if ((*placement)->mechanism == &tracer_mechanism)
				return false;
			is_placed = true;
		}
		if (!is_placed)
			return false;
	}
	return true;
}

bool probe_set_awaits_libraries(const struct probe_set *set, bool has_libraries)
{
	bool awaits = !has_libraries;
	ARRAY_EACH (probe, set->list)
		awaits |= !probe_is_refused(*probe) && locator_awaits_libraries(&(*probe)->locator);
	return awaits && set->holds_launch;
}

bool probe_set_place(struct probe_set *set, struct process *process)
{
	/* In order, so that it is the last ones that are refused for want of registers. */
	ARRAY_EACH (probe, set->list)
		if (!probe_place(*probe, process))
			return false;
	return true;
}

/* A request that cannot be met is bad input, so the program is not run. */
void probe_set_note_start(struct probe_set *set, struct process *process)
{
	if (!set->is_starting)
		return;
	ARRAY_EACH (probe, set->list)
		if (probe_is_refused(*probe))
			kill(process->pid, SIGKILL);
	set->is_starting = false;
	publish(set);
}

void probe_set_note_gap(struct probe_set *set)
{
	ARRAY_EACH (probe, set->list)
		(*probe)->has_gaps = true;
}

unsigned probe_set_free_registers(const struct probe_set *set, struct process *process)
{
	/* The tracer's own registers can be used again, but are lost to perf_event for good. */
	unsigned used = set->calibrations[BY_BREAKPOINTS].hit_cost_ns
	                        ? follow_reserved_registers(process)
	                        : 0;
	ARRAY_EACH (probe, set->list)
		ARRAY_EACH (placement, (*probe)->placements)
			if ((*placement)->mechanism->uses_registers &&
			    placement_covers(*placement, process))
				used += (*placement)->match->sites.count;
	return BREAKPOINT_REGISTERS - MIN(used, BREAKPOINT_REGISTERS);
}

static bool try_mechanism(struct probe_set *set, unsigned number, struct placement *placement)
{
	static const struct mechanism *const mechanisms[MECHANISMS] = {
	        [BY_BREAKPOINTS] = &breakpoint_mechanism,
	        [BY_TRACER] = &tracer_mechanism,
	        [BY_UPROBES] = &uprobe_mechanism,
	};
	struct calibration *calibration = &set->calibrations[number];
	if (!calibration->done)
		calibration->hit_cost_ns = mechanisms[number]->calibrate(&calibration->refusal);
	calibration->done = true;
	placement->mechanism = mechanisms[number];
	placement->hit_cost_ns = calibration->hit_cost_ns;
	return calibration->hit_cost_ns > 0;
}

static bool refuse_for_want_of_means(const struct probe_set *set, struct failure *why)
{
	const struct failure *perf = &set->calibrations[BY_BREAKPOINTS].refusal;
	fail(why, 0, "there are no probes to be had: %s; %s; and as for uprobes, %s", perf->message,
	     set->calibrations[BY_TRACER].refusal.message,
	     set->calibrations[BY_UPROBES].refusal.message);
	return suggest(why, "%s", perf->remedy);
}

bool probe_set_choose_mechanism(struct probe_set *set, struct placement *placement,
                                struct process *process, struct failure *why)
{
	bool has_breakpoints = try_mechanism(set, BY_BREAKPOINTS, placement);
	unsigned needed = placement->match->sites.count;
	unsigned available = probe_set_free_registers(set, process);
	if (has_breakpoints && needed <= available)
		return true;
	/* Uprobes see every thread of a process. */
	if (!set->sampling->target->only_tid && try_mechanism(set, BY_UPROBES, placement))
		return true;
	if (!has_breakpoints && !try_mechanism(set, BY_TRACER, placement))
		return refuse_for_want_of_means(set, why);
	if (needed <= available) {
		set->wants_shelter = !set->sampling->is_sheltered;
		return set->sampling->is_sheltered;
	}

	const char *obstacle = set->calibrations[BY_UPROBES].refusal.message;
	fail(why, 0, "it needs %u probe%s, and %u of the %d hardware breakpoints %s free", needed,
	     needed == 1 ? "" : "s", available, BREAKPOINT_REGISTERS,
	     available == 1 ? "is" : "are");
	return suggest(why, "uprobes have no such limit, but %s",
	               obstacle[0] ? obstacle : "they cannot keep to one thread");
}

double probe_set_availability(struct probe_set *set)
{
	int64_t cpu_ns = 0, queued_ns = 0;
	EACH_THREAD (thread, set->sampling->target) {
		cpu_ns += thread->times.cpu_ns;
		queued_ns += thread->times.queued_ns;
	}
	int64_t ran_ns = cpu_ns - set->cpu_ns, waited_ns = queued_ns - set->queued_ns;
	if (ran_ns > 0 && waited_ns >= 0)
		set->availability = MAX((double)ran_ns / (double)(ran_ns + waited_ns), 0.05);
	set->cpu_ns = cpu_ns;
	set->queued_ns = queued_ns;
	return set->availability;
}
