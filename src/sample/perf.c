/* The perf_event backend. One set of events reports tasks and mappings for the whole run. The
 * sample clock is another, which is replaced now and then: with a new random period, so that it
 * cannot lock to periodic work; with a stack copy that fits the target; and, given the privilege,
 * CPU-wide while the target starts threads, since a thread's own clock misses short lives. */
#include "ptop/base/clock.h"
#include "ptop/base/seccomp.h"
#include "ptop/sample/perf_records.h"
#include "ptop/sample/refusal.h"
#include "ptop/target/mappings.h"
#include "ptop/target/scan.h"

#include <math.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DEFAULT_HZ 1000
#define LARGEST_COPY (63 * 1024U)
#define SPARE_COPY (6 * 1024U) /* beyond the deepest stack seen */
#define ARMING_ROUNDS 4
#define SAMPLES_FOR_EACH_EVENT                                                                     \
	120 /* between replacements, which keeps their cost and loss small                         \
	     */
#define QUIET_NS (2 * SECOND)
#define MOST_THREAD_EVENTS 512 /* above this, CPU-wide events are the lighter way */

struct perf {
	struct perf_rings rings;
	struct perf_events news, clock;
	struct perf_reader reader;
	bool sees_kernel, may_go_wide;
	bool stays_wide;
	int64_t opened_ns, replaced_ns, last_birth_ns;
	uint64_t births;
	int64_t rows_ns, sampled_ns; /* the ledger's, when the clock was replaced */
};

static bool is_allowed(pid_t tid, int cpu)
{
	struct perf_event_attr attributes = perf_common_attributes(PERF_COUNT_SW_DUMMY);
	attributes.exclude_kernel = 0;
	int descriptor = perf_open(&attributes, tid, cpu);
	return descriptor >= 0 && close(descriptor) == 0;
}

/* Programs keep time in whole milliseconds and simple fractions of them. */
static bool is_near_round(int64_t period_ns)
{
	for (int multiple = 1; multiple <= 8; multiple++) {
		double cycles = (double)(period_ns * multiple) / (double)MILLISECOND;
		if (cycles > 0.5 && fabs(cycles - round(cycles)) < 0.02)
			return true;
	}
	return false;
}

static int64_t draw_period_ns(struct sampling *sampling)
{
	int64_t mean_ns = sampling->ledger.period_ns, period_ns;
	do
		period_ns = random_between(&sampling->random, mean_ns - mean_ns / 8,
		                           mean_ns + mean_ns / 8);
	while (is_near_round(period_ns));
	return period_ns;
}

static struct perf_events describe_clock(struct sampling *sampling, bool cpu_wide,
                                         uint32_t copy_size)
{
	const struct perf *perf = sampling->backend;
	struct perf_events clock = {.attributes = perf_common_attributes(PERF_COUNT_SW_CPU_CLOCK),
	                            .cpu_wide = cpu_wide};
	clock.attributes.sample_type = PERF_SAMPLE_FIELDS;
	clock.attributes.sample_period = (uint64_t)draw_period_ns(sampling);
	clock.attributes.sample_regs_user = architecture_perf_mask();
	clock.attributes.sample_stack_user = copy_size;
	clock.attributes.exclude_idle = 1;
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
	perf->rows_ns = ledger->rows_ns;
	perf->sampled_ns = ledger->sampled_ns;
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
	perf_rings_close(&perf->rings);
	target_clear_slot(sampling->target, SLOT_PERF);
	sampling->ledger.sees_all = false;
	free(perf);
}

static bool open_events(struct sampling *sampling, struct failure *why)
{
	struct perf *perf = sampling->backend;
	if (!perf_rings_open(&perf->rings, sampling->ledger.period_ns, why))
		return false;
	perf->sees_kernel = is_allowed(0, -1);
	perf->may_go_wide = !sampling->target->only_tid &&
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
	return replace_clock(sampling, perf->may_go_wide, perf->reader.largest_copy, why);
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
	perf->opened_ns = perf->last_birth_ns = now_ns();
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
	int64_t missed_ns = ledger->rows_ns - perf->rows_ns;
	perf->stays_wide |=
	        missed_ns > 10 * ledger->period_ns + (ledger->sampled_ns - perf->sampled_ns) / 100;
	return perf->may_go_wide && (perf->stays_wide || now - perf->last_birth_ns < QUIET_NS ||
	                             thread_events > MOST_THREAD_EVENTS);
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
	if (!served && !too_small && cpu_wide <= perf->clock.cpu_wide)
		return;

	uint64_t fitted =
	        too_small ? LARGEST_COPY : (reader->deepest * 5 / 4 + SPARE_COPY) / KIB * KIB;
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
