/* The perf_event backend. One set of events reports tasks and mappings for the whole run. The
 * sample clock is another, which is replaced now and then: with a new random period, so that it
 * cannot lock to periodic work; with a stack copy that fits the target; and, given the privilege,
 * CPU-wide while the target starts threads, since a thread's own clock misses short lives. */
#include "ptop/base/clock.h"
#include "ptop/base/seccomp.h"
#include "ptop/sample/perf_period.h"
#include "ptop/sample/perf_records.h"
#include "ptop/sample/refusal.h"
#include "ptop/target/mappings.h"
#include "ptop/target/scan.h"

#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DEFAULT_HZ 1000
#define ADAPTIVE_HZ 8000 /* of events whose rate is low, or not known */
#define FIRST_EVENT_COPY (12 * 1024U)
#define LARGEST_COPY (63 * 1024U)
#define SPARE_COPY (6 * 1024U) /* beyond the deepest stack seen */
#define ARMING_ROUNDS 4
#define SAMPLES_FOR_EACH_EVENT                                                                     \
	120 /* between replacements, which keeps their cost and loss small                         \
	     */
#define FLOOD_SAMPLES 256
#define QUIET_NS (2 * SECOND)
#define MOST_THREAD_EVENTS 512 /* above this, CPU-wide events are the lighter way */

struct perf {
	struct perf_rings rings;
	struct perf_events news, clock;
	struct perf_reader reader;
	struct perf_counter counter;
	int64_t events_per_sample; /* 0 when not known */
	int64_t measured_ns, measured_count, measured_busy_ns;
	bool sees_kernel, may_go_wide;
	bool stays_wide;
	int64_t opened_ns, replaced_ns, last_birth_ns;
	uint64_t births;
	struct ledger at_replacement;
};

static bool is_allowed(pid_t tid, int cpu)
{
	struct perf_event_attr attributes = perf_common_attributes(PERF_COUNT_SW_DUMMY);
	attributes.exclude_kernel = 0;
	int descriptor = perf_open(&attributes, tid, cpu);
	return descriptor >= 0 && close(descriptor) == 0;
}

/* A fixed period has no bias, but only the kernel adapts fast enough to an unknown rate. */
static void set_event_period(struct sampling *sampling, struct perf_event_attr *attributes)
{
	const struct perf *perf = sampling->backend;
	attributes->type = sampling->ledger.event.type;
	attributes->config = sampling->ledger.event.config;
	attributes->sample_period =
	        (uint64_t)perf_period_of_events(&sampling->random, perf->events_per_sample);
	if (attributes->sample_period)
		return;
	attributes->freq = 1;
	attributes->sample_freq =
	        (uint64_t)MIN(MAX(ADAPTIVE_HZ, SECOND / sampling->ledger.period_ns),
	                      procfs_setting("perf_event_max_sample_rate", ADAPTIVE_HZ));
	/* With a fixed period, this field would make every software event a sample. */
	attributes->sample_type |= PERF_SAMPLE_PERIOD;
}

static struct perf_events describe_clock(struct sampling *sampling, bool cpu_wide,
                                         uint32_t copy_size)
{
	const struct perf *perf = sampling->backend;
	struct perf_events clock = {.attributes = perf_common_attributes(PERF_COUNT_SW_CPU_CLOCK),
	                            .cpu_wide = cpu_wide};
	clock.attributes.sample_type = PERF_SAMPLE_FIELDS;
	if (event_is_time(&sampling->ledger.event))
		clock.attributes.sample_period = (uint64_t)perf_period_of_time(
		        &sampling->random, sampling->ledger.period_ns);
	else
		set_event_period(sampling, &clock.attributes);
	clock.attributes.sample_regs_user = architecture_perf_mask();
	clock.attributes.sample_stack_user = copy_size;
	clock.attributes.exclude_idle = cpu_wide;
	clock.attributes.exclude_callchain_user = 1;
	clock.attributes.exclude_kernel = clock.attributes.exclude_callchain_kernel =
	        !perf->sees_kernel;
	return clock;
}

static void drain(struct perf *perf, int64_t until_ns)
{
	perf_rings_drain(&perf->rings, until_ns, perf_read_record, &perf->reader);
}

/* A thread born meanwhile to one that was not armed yet inherits nothing, so go round again. */
static bool arm(struct sampling *sampling, struct perf_events *events, struct failure *why)
{
	struct perf *perf = sampling->backend;
	uint32_t added = 1;
	for (int round = 0; added && round < ARMING_ROUNDS; round++) {
		if (!perf_events_arm(events, &perf->rings, sampling->target, &added, why))
			return false;
		if (events == &perf->news)
			target_scan(sampling->target);
		else
			drain(perf, now_ns());
	}
	return true;
}

static bool replace_clock(struct sampling *sampling, bool cpu_wide, uint32_t copy_size,
                          struct failure *why)
{
	struct perf *perf = sampling->backend;
	struct ledger *ledger = &sampling->ledger;
	struct perf_events next = describe_clock(sampling, cpu_wide, copy_size);
	perf->replaced_ns = now_ns();
	perf->at_replacement = *ledger;
	if (!arm(sampling, &next, why)) {
		perf_events_close(&next);
		return false;
	}

	perf_reader_change_clock(&perf->reader, (int64_t)perf->clock.attributes.sample_period);
	if (ledger->sees_all && !cpu_wide)
		ledger_settle(ledger, true);
	perf_events_close(&perf->clock);
	perf->clock = next;
	ledger->sees_all = cpu_wide;
	return true;
}

static void read_maps(struct target *target)
{
	EACH_PROCESS (process, target)
		if (!process->awaits_exec)
			mappings_read(target, process);
}

static void close_perf(struct sampling *sampling)
{
	struct perf *perf = sampling->backend;
	perf_events_close(&perf->clock);
	perf_events_close(&perf->news);
	perf_counter_close(&perf->counter);
	perf_rings_close(&perf->rings);
	target_clear_slot(sampling->target, SLOT_PERF);
	sampling->ledger.sees_all = false;
	free(perf);
}

static bool open_events(struct sampling *sampling, struct failure *why)
{
	struct perf *perf = sampling->backend;
	const struct event *event = &sampling->ledger.event;
	bool is_time = event_is_time(event);
	if (!perf_rings_open(&perf->rings, sampling->ledger.period_ns / (is_time ? 1 : 4), why))
		return false;
	perf->sees_kernel = is_allowed(0, -1);
	perf->may_go_wide = is_time && !sampling->target->only_tid &&
	                    is_allowed(EVERY_TASK, perf->rings.rings.items[0].cpu);
	perf->reader = (struct perf_reader){
	        .sampling = sampling,
	        .clock = &perf->clock,
	        .largest_copy = (uint32_t)MIN(LARGEST_COPY, perf->rings.size / 8),
	};

	perf->news = (struct perf_events){.attributes = perf_common_attributes(PERF_COUNT_SW_DUMMY),
	                                  .cpu_wide = perf->may_go_wide};
	perf->news.attributes.task = perf->news.attributes.comm = perf->news.attributes.comm_exec =
	        1;
	perf->news.attributes.mmap = perf->news.attributes.mmap2 = 1;
	if (!arm(sampling, &perf->news, why))
		return false;
	read_maps(sampling->target);
	sampling->ledger.events.counter = &perf->counter;
	return (is_time || perf_counter_open(&perf->counter, event, perf->sees_kernel,
	                                     sampling->target, why)) &&
	       replace_clock(
	               sampling, perf->may_go_wide,
	               MIN(is_time ? LARGEST_COPY : FIRST_EVENT_COPY, perf->reader.largest_copy),
	               why);
}

static bool open_perf(struct sampling *sampling, struct failure *why)
{
	if (!seccomp_allows(SYS_perf_event_open))
		return refusal_by_seccomp(why, "perf_event_open");

	struct perf *perf = sampling->backend = NEW(struct perf);
	struct ledger *ledger = &sampling->ledger;
	ledger->period_ns = SECOND / (sampling->frequency_hz ? sampling->frequency_hz : DEFAULT_HZ);
	if (!open_events(sampling, why)) {
		refusal_explain_perf(why, sampling->target);
		close_perf(sampling);
		return false;
	}
	/* A thread leaves part of a period unfinished on each CPU that it visits. */
	ledger->coverage =
	        (struct coverage){MARKER_KERNEL, (2 + perf->rings.rings.count) * ledger->period_ns};
	sampling->descriptor = perf->rings.epoll;
	perf->opened_ns = perf->measured_ns = perf->last_birth_ns = now_ns();
	perf->births = sampling->target->births;
	return true;
}

static bool wants_cpu_wide(struct sampling *sampling, uint64_t thread_events, int64_t now)
{
	struct perf *perf = sampling->backend;
	const struct ledger *ledger = &sampling->ledger;
	if (sampling->target->births != perf->births)
		perf->last_birth_ns = now;
	perf->births = sampling->target->births;

	/* Threads' own clocks stop at each context switch, and so miss much of its cost. */
	int64_t missed_ns = ledger->rows_ns - perf->at_replacement.rows_ns;
	perf->stays_wide |=
	        missed_ns > 10 * ledger->period_ns +
	                            (ledger->sampled_ns - perf->at_replacement.sampled_ns) / 100;
	return perf->may_go_wide && (perf->stays_wide || now - perf->last_birth_ns < QUIET_NS ||
	                             thread_events > MOST_THREAD_EVENTS);
}

/* Returns whether the period is so far off that it has to change now. */
static bool review_event_rate(struct sampling *sampling, bool term_is_over, int64_t now)
{
	struct perf *perf = sampling->backend;
	const struct ledger *ledger = &sampling->ledger, *before = &perf->at_replacement;
	const struct perf_event_attr *clock = &perf->clock.attributes;
	int64_t busy_ns = ledger->charged_ns - before->charged_ns;
	int64_t due = MAX(now - perf->replaced_ns, busy_ns) / ledger->period_ns;
	if (!clock->freq && (ledger->lost > before->lost ||
	                     (int64_t)perf->reader.samples > 4 * due + FLOOD_SAMPLES)) {
		perf->events_per_sample = 0;
		return true;
	}
	if (!term_is_over || now - perf->measured_ns < SECOND / 4)
		return false;

	int64_t count = perf_counter_read(&perf->counter);
	int64_t span_ns = MAX(now - perf->measured_ns, ledger->charged_ns - perf->measured_busy_ns);
	perf->events_per_sample =
	        (count - perf->measured_count) / MAX(span_ns / ledger->period_ns, 1);
	perf->measured_ns = now;
	perf->measured_count = count;
	perf->measured_busy_ns = ledger->charged_ns;
	return clock->freq ? perf_period_of_events(&sampling->random, perf->events_per_sample) > 0
	                   : perf->events_per_sample < (int64_t)clock->sample_period / 4;
}

static void review_clock(struct sampling *sampling, int64_t now)
{
	struct perf *perf = sampling->backend;
	const struct perf_reader *reader = &perf->reader;
	uint32_t copy_size = perf->clock.attributes.sample_stack_user;
	uint64_t thread_events =
	        (uint64_t)HASH_COUNT(sampling->target->threads) * perf->rings.rings.count;
	bool cpu_wide = wants_cpu_wide(sampling, thread_events, now);
	bool too_small = reader->outgrown && copy_size < reader->largest_copy;

	int64_t term_ns = CLAMP((now - perf->opened_ns) / 4, SECOND / 4, 10 * SECOND);
	bool served = now - perf->replaced_ns > term_ns &&
	              (cpu_wide != perf->clock.cpu_wide ||
	               reader->samples >= SAMPLES_FOR_EACH_EVENT * (cpu_wide ? 1 : thread_events));
	if (!event_is_time(&sampling->ledger.event))
		served |= review_event_rate(sampling, now - perf->replaced_ns > term_ns, now);
	if (!served && !too_small && cpu_wide <= perf->clock.cpu_wide)
		return;

	uint64_t fitted =
	        too_small ? (event_is_time(&sampling->ledger.event) ? LARGEST_COPY : 2 * copy_size)
	                  : (reader->deepest * 5 / 4 + SPARE_COPY) / KIB * KIB;
	struct failure ignored; /* the old clock runs on */
	replace_clock(sampling, cpu_wide, (uint32_t)MIN(fitted, reader->largest_copy), &ignored);
}

static void collect_perf(struct sampling *sampling, int64_t now)
{
	struct perf *perf = sampling->backend;
	struct epoll_event ready[16];
	epoll_wait(perf->rings.epoll, ready, LENGTH(ready), 0);
	drain(perf, now);
	if (perf->reader.lost_news && now >= sampling->target->next_scan_ns) {
		perf->reader.lost_news = false;
		target_scan(sampling->target);
		read_maps(sampling->target);
	}
	review_clock(sampling, now);
}

const struct backend perf_backend = {"perf", open_perf, collect_perf, close_perf};
