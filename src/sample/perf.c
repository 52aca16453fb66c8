/* The perf_event backend. Its sample clock is replaced now and then, at a new pace and in the
 * layout that then suits the target. */
#include "ptop/base/clock.h"
#include "ptop/base/seccomp.h"
#include "ptop/sample/perf_pace.h"
#include "ptop/sample/perf_solo.h"
#include "ptop/sample/refusal.h"
#include "ptop/target/mappings.h"
#include "ptop/target/scan.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ARMING_ROUNDS 4
#define QUIET_NS (2 * SECOND)
#define BIRTH_NS (SECOND / 10) /* of CPU time; with fewer births, short lives are under 1% */
#define MOST_THREAD_EVENTS 512 /* above this, CPU-wide events are the lighter way */

enum layout {
	LAYOUT_INHERITED, /* an event for each thread and CPU */
	LAYOUT_WIDE,      /* for each CPU; it takes privilege, and sees the shortest lives */
	LAYOUT_SOLO,      /* for each thread */
};

struct perf {
	struct perf_rings rings;
	struct perf_events clock;
	struct perf_events news; /* of tasks and mappings, CPU-wide; or else the clock brings it */
	struct perf_reader reader;
	struct perf_pace pace;
	struct perf_solo solo;
	struct perf_counter counter;
	enum layout layout;
	bool may_go_wide;
	int64_t last_birth_ns, retry_ns;
	int64_t births_paid_ns; /* on the target's clock; each birth moves it on */
	uint64_t births;
};

static bool is_allowed(pid_t tid, int cpu)
{
	struct perf_event_attr attributes = perf_common_attributes(PERF_COUNT_SW_DUMMY);
	attributes.exclude_kernel = 0;
	int descriptor = perf_open(&attributes, tid, cpu);
	return descriptor >= 0 && close(descriptor) == 0;
}

static void ask_for_news(struct perf_event_attr *attributes)
{
	attributes->sample_type |= PERF_RECORD_FIELDS;
	attributes->task = attributes->comm = attributes->comm_exec = 1;
	attributes->mmap = attributes->mmap2 = 1;
}

static uint64_t count_threads(const struct sampling *sampling)
{
	return target_live_threads(sampling->target);
}

static void drain(struct perf *perf, int64_t until_ns)
{
	perf_reader_drain(&perf->reader, &perf->rings, until_ns);
}

static bool has_ended(const struct process *process)
{
	return process->threads && process->threads->ended && !process->threads->next;
}

static void read_maps(struct target *target)
{
	EACH_PROCESS (process, target)
		if (!process->awaits_exec && !has_ended(process))
			mappings_read(target, process);
}

/* A thread born meanwhile to one that was not armed yet inherits nothing, so go round again. */
static bool arm(struct sampling *sampling, struct perf_events *events, bool has_news,
                struct failure *why)
{
	struct perf *perf = sampling->backend;
	uint32_t added = 1;
	for (uint64_t left = ARMING_ROUNDS + count_threads(sampling) / PERF_BATCH; added && left;
	     left--) {
		if (!perf_events_arm(events, &perf->rings, sampling->target, &added, why))
			return false;
		drain(perf, now_ns());
		if (!has_news && added < PERF_BATCH) {
			uint64_t births = sampling->target->births;
			target_scan(sampling->target);
			added = (uint32_t)(sampling->target->births - births);
		}
	}
	return true;
}

static struct perf_events describe_clock(struct perf *perf, enum layout layout)
{
	struct perf_events clock = {.attributes = perf_pace_next_clock(&perf->pace),
	                            .cpu_wide = layout == LAYOUT_WIDE};
	clock.attributes.exclude_idle = clock.cpu_wide;
	if (!perf->may_go_wide)
		ask_for_news(&clock.attributes);
	return clock;
}

static void adopt_clock(struct sampling *sampling, struct perf_events clock, enum layout layout)
{
	struct perf *perf = sampling->backend;
	struct ledger *ledger = &sampling->ledger;
	if (layout != LAYOUT_SOLO) /* where each thread keeps its event until its own turn comes */
		perf_reader_change_clock(&perf->reader);
	if (ledger->sees_all && layout != LAYOUT_WIDE)
		ledger_settle(ledger, true);
	struct perf_events old = perf->clock;
	perf->clock = clock;
	perf->layout = layout;
	perf->reader.samples = perf->reader.outgrown = 0;
	ledger->sees_all = layout == LAYOUT_WIDE;
	ledger->sees_some = layout == LAYOUT_SOLO;
	/* A thread leaves part of a period unfinished on each CPU that it visits. */
	int64_t clocks = layout == LAYOUT_SOLO ? 1 : perf->rings.rings.count;
	ledger->coverage = (struct coverage){MARKER_KERNEL, (2 + clocks) * ledger->period_ns};
	while (perf_events_close_batch(&old))
		drain(perf, now_ns());
	perf_events_close(&old);
}

/* The new clock starts before the old one stops, and the old one runs on if that fails. */
static bool replace_shared(struct sampling *sampling, enum layout layout, bool has_news,
                           struct failure *why)
{
	struct perf_events clock = describe_clock(sampling->backend, layout);
	if (!arm(sampling, &clock, has_news, why)) {
		perf_events_close(&clock);
		return false;
	}
	adopt_clock(sampling, clock, layout);
	return true;
}

static void replace_solo(struct sampling *sampling)
{
	struct perf *perf = sampling->backend;
	adopt_clock(sampling, describe_clock(perf, LAYOUT_SOLO), LAYOUT_SOLO);
}

static bool start_shared(struct sampling *sampling, struct failure *why)
{
	struct perf *perf = sampling->backend;
	if (!perf_rings_add_cpus(&perf->rings, perf_pace_shortest_ns(&perf->pace), why))
		return false;
	perf_pace_set_ring(&perf->pace, perf->rings.rings.items[0]->size);
	if (!perf->may_go_wide)
		return replace_shared(sampling, LAYOUT_INHERITED, false, why);

	perf->news = (struct perf_events){.attributes = perf_common_attributes(PERF_COUNT_SW_DUMMY),
	                                  .cpu_wide = true};
	ask_for_news(&perf->news.attributes);
	if (!arm(sampling, &perf->news, false, why))
		return false;
	read_maps(sampling->target);
	return replace_shared(sampling, LAYOUT_WIDE, true, why);
}

/* The CPUs' rings hold the locked memory that the threads' rings need, so they go first. */
static bool start_solo(struct sampling *sampling, struct failure *why)
{
	struct perf *perf = sampling->backend;
	perf_solo_survey(&perf->solo);
	drain(perf, now_ns());
	perf_pace_set_ring(&perf->pace, perf->solo.plan.busy_ring);
	replace_solo(sampling);
	perf_rings_clear(&perf->rings);
	perf_solo_review(&perf->solo, now_ns());
	perf->reader.lost_news = true;
	if (perf->rings.rings.count || perf->solo.error == ESRCH)
		return true;
	return perf->solo.error && perf->solo.error != ENOMEM
	               ? fail(why, perf->solo.error, "perf_event_open")
	               : perf_rings_refuse_memory(why);
}

static bool start(struct sampling *sampling, bool solo, struct failure *why)
{
	struct perf *perf = sampling->backend;
	if (!(solo ? start_solo : start_shared)(sampling, why))
		return false;
	if (!perf->may_go_wide)
		read_maps(sampling->target);
	return true;
}

static void close_perf(struct sampling *sampling)
{
	struct perf *perf = sampling->backend;
	if (perf->layout == LAYOUT_SOLO)
		perf_solo_close(&perf->solo);
	perf_events_close(&perf->clock);
	perf_events_close(&perf->news);
	perf_counter_close(&perf->counter);
	perf_rings_deinit(&perf->rings);
	target_clear_slot(sampling->target, SLOT_PERF);
	sampling->ledger.collected_ns = 0;
	sampling->ledger.sees_all = sampling->ledger.sees_some = false;
	sampling->ledger.hears_births = false;
	free(perf);
}

static bool open_events(struct sampling *sampling, struct failure *why)
{
	struct perf *perf = sampling->backend;
	const struct event *event = &sampling->ledger.event;
	bool sees_kernel = is_allowed(0, -1);
	perf->may_go_wide = event_is_time(event) && !sampling->target->only_tid &&
	                    is_allowed(EVERY_TASK, sched_getcpu());
	perf->reader = (struct perf_reader){.sampling = sampling,
	                                    .clock = &perf->clock,
	                                    .hears_others = perf->may_go_wide,
	                                    .is_starting = true};
	perf->solo = (struct perf_solo){
	        .reader = &perf->reader, .rings = &perf->rings, .limits = perf_limits_read()};
	perf_rings_init(&perf->rings);
	perf_pace_init(&perf->pace, &perf->reader, sees_kernel);

	sampling->ledger.events.counter = &perf->counter;
	if (!event_is_time(event) &&
	    !perf_counter_open(&perf->counter, event, sees_kernel, sampling->target, why))
		return false;
	struct perf_limits *limits = &perf->solo.limits;
	limits->descriptors -= MIN(perf->counter.descriptors.count, limits->descriptors - 1);
	return start(sampling,
	             !perf->may_go_wide && !perf_plan_can_open(limits, count_threads(sampling)),
	             why);
}

static bool open_perf(struct sampling *sampling, struct failure *why)
{
	if (!seccomp_allows(SYS_perf_event_open))
		return refusal_by_seccomp(why, "perf_event_open");

	struct perf *perf = sampling->backend = NEW(struct perf);
	if (!open_events(sampling, why)) {
		refusal_explain_perf(why, sampling->target);
		close_perf(sampling);
		return false;
	}
	perf_reader_begin(&perf->reader, &perf->rings);
	perf_counter_zero(&perf->counter);
	sampling->descriptor = perf->rings.epoll;
	sampling->ledger.hears_births = true;
	perf->last_birth_ns = now_ns();
	perf->births = sampling->target->births;
	return true;
}

/* A thread's own clock misses short lives. A CPU's clock also ticks while the target sleeps, and
 * the kernel ends timed sleeps early on such a tick, so that a sleeping loop falls in step with it.
 */
static bool wants_wide(struct sampling *sampling, int64_t now)
{
	const struct perf *perf = sampling->backend;
	return (now - perf->last_birth_ns < QUIET_NS &&
	        perf->births_paid_ns > sampling->ledger.charged_ns + 2 * BIRTH_NS) ||
	       count_threads(sampling) * perf->rings.rings.count > MOST_THREAD_EVENTS;
}

static bool review_privileged(struct sampling *sampling, int64_t now, struct failure *why)
{
	struct perf *perf = sampling->backend;
	bool wide = wants_wide(sampling, now);
	enum layout layout = wide ? LAYOUT_WIDE : LAYOUT_INHERITED;
	bool moves = layout != perf->layout && (wide || perf_pace_term_is_over(&perf->pace, now));
	uint64_t events = wide ? 1 : count_threads(sampling) * perf->rings.rings.count;
	return (!moves && perf_pace_review(&perf->pace, events, now) == PERF_CLOCK_FINE) ||
	       replace_shared(sampling, layout, true, why);
}

static bool review_inherited(struct sampling *sampling, int64_t now, struct failure *why)
{
	struct perf *perf = sampling->backend;
	uint64_t threads = count_threads(sampling);
	enum perf_verdict verdict =
	        perf_pace_review(&perf->pace, threads * perf->rings.rings.count, now);
	if (perf_plan_can_open(&perf->solo.limits, threads))
		return verdict == PERF_CLOCK_FINE ||
		       replace_shared(sampling, LAYOUT_INHERITED, true, why);

	/* Solo events come late to new tasks, which costs more than a clock that fits badly. */
	bool is_worth_leaving = verdict == PERF_CLOCK_WRONG && now - perf->last_birth_ns > QUIET_NS;
	return (!is_worth_leaving && perf_plan_can_keep(&perf->solo.limits, threads)) ||
	       start(sampling, true, why);
}

static bool review_solo(struct sampling *sampling, int64_t now, struct failure *why)
{
	struct perf *perf = sampling->backend;
	if (perf_plan_can_open(&perf->solo.limits, 2 * count_threads(sampling))) {
		perf_solo_close(&perf->solo);
		if (start(sampling, false, why))
			return true;
		start(sampling, true, why);
		return false;
	}
	perf_pace_set_ring(&perf->pace, perf->solo.plan.busy_ring);
	if (perf_pace_review(&perf->pace, MAX(perf->solo.plan.busy, 1), now) != PERF_CLOCK_FINE)
		replace_solo(sampling);
	return true;
}

/* False when a change was due, and failed. */
static bool review_layout(struct sampling *sampling, int64_t now, struct failure *why)
{
	const struct perf *perf = sampling->backend;
	if (perf->may_go_wide)
		return review_privileged(sampling, now, why);
	return perf->layout == LAYOUT_SOLO ? review_solo(sampling, now, why)
	                                   : review_inherited(sampling, now, why);
}

static void review_clock(struct sampling *sampling, int64_t now)
{
	struct perf *perf = sampling->backend;
	struct failure why;
	if (sampling->target->births != perf->births)
		perf->last_birth_ns = now;
	int64_t births = (int64_t)(sampling->target->births - perf->births);
	int64_t charged_ns = sampling->ledger.charged_ns;
	perf->births_paid_ns = MIN(MAX(perf->births_paid_ns, charged_ns) + births * BIRTH_NS,
	                           charged_ns + 20 * BIRTH_NS);
	perf->births = sampling->target->births;
	if (now >= perf->retry_ns && !review_layout(sampling, now, &why))
		perf->retry_ns = now + QUIET_NS;
	if (perf->layout == LAYOUT_SOLO)
		perf_solo_review(&perf->solo, now);
}

static void collect_perf(struct sampling *sampling, int64_t now)
{
	struct perf *perf = sampling->backend;
	if (perf->layout == LAYOUT_SOLO)
		perf_rings_find_hangups(&perf->rings);
	drain(perf, now);
	if (perf->reader.lost_news && now >= sampling->target->next_scan_ns) {
		perf->reader.lost_news = false;
		target_scan(sampling->target);
		drain(perf, now_ns());
		read_maps(sampling->target);
	}
	review_clock(sampling, now);
}

const struct backend perf_backend = {"perf", open_perf, collect_perf, close_perf};
