/* Gives a named row to what the kernel has charged and no sample has seen. */
#include "ptop/base/clock.h"
#include "ptop/sample/ledger_books.h"

#include <math.h>

#define ROW_PIECE_NS (10 * MILLISECOND)
#define STALE_NS (20 * MILLISECOND)
#define CLOCK_TICK_NS (10 * MILLISECOND) /* the coarsest that the kernel's figures get */

static bool add_row(struct ledger *ledger, struct thread_label label, enum marker marker,
                    int64_t weight_ns)
{
	if (weight_ns <= 0)
		return false;

	/* It was spent since the last settlement, and in one lump would look like a spike. */
	int64_t now = now_ns(), span_ns = MIN(MAX(now - ledger->settled_ns, weight_ns / 64),
	                                      now - ledger->start_ns);
	int64_t pieces = CLAMP(MIN(span_ns, weight_ns) / ROW_PIECE_NS, 1, 64);
	for (int64_t piece = 0; piece < pieces; piece++) {
		struct sample sample = {
		        .time_ns = now - span_ns + span_ns * (2 * piece + 1) / (2 * pieces),
		        .weight = weight_ns / pieces + (piece ? 0 : weight_ns % pieces),
		        .grain = ledger->period_ns,
		        .thread = label,
		};
		if (!ledger_push(ledger, sample, &(struct address){marker, MODULE_MARKERS}, 1))
			return piece > 0;
		ledger->accounted_ns += sample.weight;
	}
	return true;
}

static struct coverage coverage_of(const struct ledger *ledger, struct thread *thread)
{
	struct coverage own = ledger_account(thread)->coverage;
	return own.slack_ns ? own : ledger->coverage;
}

/* Missing time is called kernel time only as far as the kernel's own count bears that out. */
static enum marker name_gap(struct ledger *ledger, struct thread *thread, int64_t gap_ns)
{
	enum marker marker = coverage_of(ledger, thread).blind_spot;
	struct account *account = ledger_account(thread);
	struct task_stat stat;
	if (marker != MARKER_KERNEL || !procfs_stat(thread->process->pid, thread->tid, &stat))
		return marker;
	if (account->in_kernel_row_ns + gap_ns > 2 * stat.kernel_ns + 10 * CLOCK_TICK_NS)
		return MARKER_NOT_SAMPLED;
	account->in_kernel_row_ns += gap_ns;
	return MARKER_KERNEL;
}

/* Writes as much of a gap as probes explain, and returns the rest. */
static int64_t explain_by_probes(struct ledger *ledger, struct thread_label label, int64_t gap_ns)
{
	int64_t probes_ns = toll_claim_gap(&ledger->toll, gap_ns);
	return add_row(ledger, label, MARKER_PROBES, probes_ns) ? gap_ns - probes_ns : gap_ns;
}

void ledger_suspect_loss(struct ledger *ledger, uint32_t full_rings)
{
	ledger->suspected +=
	        full_rings * (uint64_t)((now_ns() - ledger->settled_ns) / ledger->period_ns);
}

void ledger_note_loss(struct ledger *ledger, uint64_t records, bool all_ours)
{
	uint64_t counted = MIN(records, ledger->lost_early);
	ledger->lost_early -= counted;
	if (all_ours) {
		ledger->lost += records - counted;
		ledger->suspected = 0;
	} else {
		ledger->suspected += records - counted;
	}
}

/* The same for lost samples. */
static int64_t explain_by_losses(struct ledger *ledger, struct thread_label label, int64_t gap_ns)
{
	uint64_t known = ledger->lost - ledger->lost_explained;
	int64_t lost_ns = MIN(gap_ns, (int64_t)(known + ledger->suspected) * ledger->period_ns);
	if (!add_row(ledger, label, MARKER_LOST, lost_ns))
		return gap_ns;

	uint64_t samples = (uint64_t)((lost_ns + ledger->period_ns - 1) / ledger->period_ns);
	uint64_t confirmed = samples - MIN(samples, known);
	ledger->suspected -= confirmed;
	ledger->lost_early += confirmed;
	ledger->lost += confirmed;
	ledger->lost_explained += samples;
	return gap_ns - lost_ns;
}

static void credit(struct thread *thread, int64_t weight_ns)
{
	ledger_account(thread)->accounted_ns += weight_ns;
	ledger_process_account(thread->process)->accounted_ns += weight_ns;
}

void ledger_write_off(struct ledger *ledger, struct thread *thread, int64_t most_ns)
{
	int64_t owed_ns = MIN(ledger_owed_ns(thread), most_ns);
	if (owed_ns > MILLISECOND &&
	    add_row(ledger, thread_label_of(thread->process, thread), MARKER_NOT_SAMPLED, owed_ns))
		credit(thread, owed_ns);
}

static void settle_thread(struct ledger *ledger, struct thread *thread, bool final)
{
	/* At the end, no later sample will make up for a lag. */
	int64_t slack_ns =
	        MIN(coverage_of(ledger, thread).slack_ns, final ? 6 * ledger->period_ns : NEVER);
	int64_t gap_ns = MIN(ledger_owed_ns(thread), ledger->charged_ns - ledger->accounted_ns);
	if (gap_ns <= slack_ns)
		return;

	gap_ns -= slack_ns / 2;
	struct thread_label label = thread_label_of(thread->process, thread);
	int64_t before_ns = ledger->accounted_ns;
	gap_ns = explain_by_probes(ledger, label, explain_by_losses(ledger, label, gap_ns));
	add_row(ledger, label, name_gap(ledger, thread, gap_ns), gap_ns);

	int64_t written_ns = ledger->accounted_ns - before_ns;
	credit(thread, written_ns);
	ledger->thread_rows_ns += written_ns;
}

/* For what cannot be traced to a thread, unless there has only ever been one. */
static struct thread_label label_for_anyone(const struct ledger *ledger)
{
	const struct thread *only = ledger->target->births == 1 ? ledger->target->threads : NULL;
	return only ? thread_label_of(only->process, only) : ledger->first;
}

/* Returns how much it wrote. */
static int64_t add_event_row(struct ledger *ledger, enum marker marker, int64_t count)
{
	struct sample sample = {.time_ns = (ledger->settled_ns + now_ns()) / 2,
	                        .weight = count,
	                        .grain = 1,
	                        .thread = label_for_anyone(ledger)};
	return count > 0 && ledger_push(ledger, sample, &(struct address){marker, MODULE_MARKERS},
	                                1)
	               ? count
	               : 0;
}

/* The counts run ahead of the samples still in the rings, so rows follow the previous reading. */
static void settle_events(struct ledger *ledger, bool final)
{
	struct event_account *events = &ledger->events;
	int64_t counted = events->counted, period = MAX(events->period, 1);
	events->faults = ledger_sum_faults(ledger) - events->faults_base;
	events->counted = perf_counter_read(events->counter) - events->counted_base;

	int64_t gap = (final ? events->counted : counted) - events->accounted;
	int64_t lost =
	        add_event_row(ledger, MARKER_LOST,
	                      MIN(gap, (int64_t)(ledger->lost - ledger->lost_explained) * period));
	ledger->lost_explained += (uint64_t)((lost + period - 1) / period);
	int64_t unfinished = final ? 0 : 4 * period * target_live_threads(ledger->target);
	events->accounted +=
	        lost + add_event_row(ledger, MARKER_NOT_SAMPLED, gap - lost - unfinished);
	events->in_kernel_row += add_event_row(
	        ledger, MARKER_KERNEL,
	        events->faults - MAX(events->counted, events->accounted) - events->in_kernel_row);
}

/* Time in no known thread is in those that came and went, if any did and a clock can miss them. */
static void write_unseen(struct ledger *ledger, int64_t unseen_ns)
{
	uint64_t births_before = ledger->sees_all ? ledger->births : ledger->births_at_open;
	if (ledger->sees_some || (ledger->hears_births && ledger->target->births == births_before))
		add_row(ledger, label_for_anyone(ledger), MARKER_NOT_SAMPLED, unseen_ns);
	else
		add_row(ledger, ledger->first, MARKER_SHORT_LIVED, unseen_ns);
}

static void settle_time(struct ledger *ledger, bool final)
{
	int64_t pending_ns = 0;
	EACH_THREAD (thread, ledger->target) {
		if (ledger->sees_all && !ledger_account(thread)->coverage.slack_ns) {
			/* Its count is only chance, unless samples were lost. */
			explain_by_losses(ledger, thread_label_of(thread->process, thread),
			                  MIN(ledger_owed_ns(thread),
			                      ledger->charged_ns - ledger->accounted_ns));
			ledger_forgive(thread);
			continue;
		}
		settle_thread(ledger, thread, final);
		pending_ns += MAX(ledger_owed_ns(thread), 0);
	}

	int64_t owed_ns = ledger->charged_ns - ledger->accounted_ns;
	int64_t slack_ns = 4 * ledger->period_ns + ledger->charged_ns / 500;
	if (ledger->sees_all)
		slack_ns += CLOCK_TICK_NS +
		            2 * ledger->period_ns * (int64_t)sqrt((double)ledger->samples);

	int64_t unseen_ns =
	        explain_by_losses(ledger, label_for_anyone(ledger), owed_ns - pending_ns);
	if (unseen_ns > slack_ns)
		unseen_ns = explain_by_probes(ledger, ledger->first, unseen_ns);
	toll_fade(&ledger->toll);
	if (!ledger->sees_some) {
		EACH_PROCESS (process, ledger->target)
			unseen_ns -= process->unswept_ns;
	}
	/* What a CPU-wide clock has left by chance, the samples after it are still making up. */
	int64_t inherited_ns = ledger->sees_all ? 0 : MAX(ledger->correction_ns, 0);
	unseen_ns -= inherited_ns;
	if (unseen_ns > slack_ns)
		write_unseen(ledger, unseen_ns - slack_ns / 2);

	/* Samples outrun the clocks where a hypervisor steals time, and the clocks lag a little. */
	owed_ns = ledger->charged_ns - ledger->accounted_ns;
	int64_t lag_ns = CLOCK_TICK_NS * (int64_t)MIN(HASH_COUNT(ledger->target->processes), 8);
	if (owed_ns < 0)
		ledger->correction_ns = MIN(owed_ns + lag_ns, 0);
	else
		ledger->correction_ns =
		        CLAMP(owed_ns - pending_ns, 0, ledger->sees_all ? NEVER : inherited_ns);
}

void ledger_settle(struct ledger *ledger, bool final)
{
	ledger_read_clocks(ledger, final);
	/* If ptop was held up, what seems to be missing may be waiting in the rings. */
	ledger->put_off = !final && !ledger->put_off && ledger->collected_ns &&
	                  now_ns() - ledger->collected_ns > STALE_NS;
	if (ledger->put_off)
		return;

	ledger->lost_early = 0;
	if (event_is_time(&ledger->event))
		settle_time(ledger, final);
	else
		settle_events(ledger, final);
	ledger->suspected = 0;
	ledger->births = ledger->target->births;
	ledger->settled_ns = now_ns();
}
