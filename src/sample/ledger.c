#include "ptop/sample/ledger.h"

#include "ptop/base/clock.h"
#include "ptop/base/file.h"
#include "ptop/target/scan.h"

#include <math.h>
#include <signal.h>

#define INSTALMENTS 6
#define ROW_PIECE_NS (10 * MILLISECOND)
#define CLOCK_TICK_NS (10 * MILLISECOND) /* the coarsest that the kernel's figures get */

struct process_account {
	int64_t base_ns, total_ns, user_ns, accounted_ns;
	int64_t faults;
};

struct account *ledger_account(struct thread *thread)
{
	return ATTACHED(thread, SLOT_LEDGER, struct account, NULL);
}

static struct process_account *process_account(struct process *process)
{
	return ATTACHED(process, SLOT_LEDGER, struct process_account, NULL);
}

static int64_t thread_owed_ns(struct thread *thread)
{
	const struct account *account = ledger_account(thread);
	return thread->times.cpu_ns - account->base_ns - account->accounted_ns;
}

void ledger_forgive(struct thread *thread)
{
	ledger_account(thread)->base_ns += thread_owed_ns(thread);
}

static bool push(struct ledger *ledger, struct sample sample, const struct address *frames,
                 uint32_t depth)
{
	sample.time_ns -= ledger->start_ns;
	sample.frames = frames;
	sample.depth = depth;
	bool pushed = sample_queue_push(ledger->queue, &sample);
	ledger->lost += !pushed && !sample.grain;
	return pushed;
}

/* Time spent runnable hangs from the stack that was kept waiting. */
static void push_queued(struct ledger *ledger, struct sample sample, const struct stack *stack)
{
	AUTO_FREE struct address *frames = allocate(stack->frames.count + 1, sizeof *frames);
	uint32_t depth = 0;
	frames[depth++] = (struct address){MARKER_RUNNABLE, MODULE_MARKERS};
	ARRAY_EACH (frame, stack->frames)
		if (frame->module >= MODULE_FIRST_MAPPED || depth > 1)
			frames[depth++] = *frame;
	sample.state = STATE_RUNNABLE;
	push(ledger, sample, frames, depth);
}

static void add_sample(struct ledger *ledger, struct process *process, struct thread *thread,
                       const struct stack *stack, int64_t time_ns, int64_t weight_ns)
{
	struct sample sample = {.time_ns = time_ns,
	                        .weight = weight_ns,
	                        .thread = thread_label_of(process, thread)};
	struct stack probing = {.frames = {&(struct address){MARKER_PROBES, MODULE_MARKERS}, 1, 1}};
	if (toll_claims_sample(&ledger->toll, stack, weight_ns))
		stack = &probing;
	if (!push(ledger, sample, stack->frames.items, stack->frames.count))
		return;
	ledger->samples++;
	ledger->sampled_ns += weight_ns;
	ledger->accounted_ns += weight_ns;
	process_account(process)->accounted_ns += weight_ns;
	if (!thread)
		return;

	struct account *account = ledger_account(thread);
	account->accounted_ns += weight_ns;
	if (account->queued_ns > 0) {
		sample.weight = sample.grain = ledger_instalment(account->queued_ns, 0);
		account->queued_ns -= sample.weight;
		if (sample.weight)
			push_queued(ledger, sample, stack);
	}
}

void ledger_add_tick(struct ledger *ledger, struct process *process, struct thread *thread,
                     const struct stack *stack, int64_t time_ns, int64_t period_ns)
{
	int64_t nudge_ns = CLAMP(ledger->correction_ns / 64, -period_ns / 4, period_ns / 10);
	ledger->correction_ns -= nudge_ns;
	add_sample(ledger, process, thread, stack, time_ns, period_ns + nudge_ns);
}

void ledger_add_events(struct ledger *ledger, struct process *process, struct thread *thread,
                       const struct stack *stack, int64_t time_ns, int64_t count)
{
	struct sample sample = {
	        .time_ns = time_ns, .weight = count, .thread = thread_label_of(process, thread)};
	ledger->events.period = count;
	if (!push(ledger, sample, stack->frames.items, stack->frames.count))
		return;
	ledger->samples++;
	ledger->events.accounted += count;
}

int64_t ledger_instalment(int64_t owed_ns, int64_t usual_ns)
{
	return MAX(usual_ns + (owed_ns - usual_ns) / INSTALMENTS, usual_ns / 16);
}

void ledger_add_glimpse(struct ledger *ledger, struct thread *thread, const struct stack *stack,
                        int64_t interval_ns)
{
	/* A thread that shares its CPU used less than the interval, and may end before that evens
	 * out. */
	int64_t owed_ns = thread_owed_ns(thread);
	int64_t most_ns = MAX(owed_ns + interval_ns / 2, interval_ns / 16);
	add_sample(ledger, thread->process, thread, stack, now_ns(),
	           MIN(ledger_instalment(owed_ns, interval_ns), most_ns));
}

void ledger_add_wait(struct ledger *ledger, struct thread *thread, const struct stack *stack,
                     enum thread_state state, int64_t weight_ns, bool measured)
{
	struct sample sample = {
	        .time_ns = now_ns(),
	        .weight = weight_ns,
	        .grain = measured ? ledger->period_ns : 0,
	        .thread = thread_label_of(thread->process, thread),
	        .state = state,
	};
	if (state == STATE_RUNNABLE)
		push_queued(ledger, sample, stack);
	else
		push(ledger, sample, stack->frames.items, stack->frames.count);
}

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
		if (!push(ledger, sample, &(struct address){marker, MODULE_MARKERS}, 1))
			return piece > 0;
		ledger->accounted_ns += sample.weight;
		ledger->rows_ns += sample.weight;
	}
	return true;
}

static int64_t count_faults(const struct ledger *ledger, struct process *process,
                            struct task_stat stat)
{
	pid_t only_tid = ledger->target->only_tid;
	if (only_tid && !procfs_stat(process->pid, only_tid, &stat))
		return process_account(process)->faults;
	uint64_t minor = stat.faults + (only_tid ? 0 : stat.reaped_faults);
	uint64_t major = stat.major_faults + (only_tid ? 0 : stat.reaped_major_faults);
	return (int64_t)(minor * ledger->event.minor_faults + major * ledger->event.major_faults);
}

static bool read_process(struct ledger *ledger, struct process *process, bool thorough)
{
	struct process_account *account = process_account(process);
	struct task_stat stat;
	if (!process_read_times(ledger->target, process, thorough) ||
	    !procfs_stat(process->pid, 0, &stat))
		return false;
	process->parent = stat.parent;
	account->total_ns = process->cpu_ns + (ledger->target->only_tid ? 0 : stat.reaped_ns);
	ledger->user_ns += stat.user_ns - account->user_ns;
	account->user_ns = stat.user_ns;
	if (!event_is_time(&ledger->event))
		account->faults = count_faults(ledger, process, stat);
	return true;
}

static int64_t sum_faults(const struct ledger *ledger)
{
	int64_t faults = ledger->events.retired_faults;
	EACH_PROCESS (process, ledger->target)
		faults += process_account(process)->faults;
	return faults;
}

static void open_events(struct ledger *ledger)
{
	struct event_account *events = &ledger->events;
	events->counted = events->accounted;
	events->counted_base = -events->counted; /* the counter is as new as the samples */
	events->faults = events->accounted + events->in_kernel_row;
	events->faults_base = sum_faults(ledger) - events->faults;
}

void ledger_open(struct ledger *ledger)
{
	int64_t total_ns = 0;
	EACH_PROCESS (process, ledger->target) {
		read_process(ledger, process, true);
		struct process_account *account = process_account(process);
		account->base_ns = account->total_ns - account->accounted_ns;
		total_ns += account->total_ns;
	}
	EACH_THREAD (thread, ledger->target)
		ledger_forgive(thread);
	ledger->settled_ns = now_ns();
	ledger->charged_ns = ledger->accounted_ns;
	ledger->base_ns = total_ns + ledger->retired_ns - ledger->charged_ns;
	open_events(ledger);
}

/* What one reading of the clocks has learnt, so that a fork storm costs a step for each death. */
struct deaths {
	struct interner gone;
	ARRAY(pid_t) parents_of_gone;
	struct interner parents;
	ARRAY(bool) parents_wait;
};

/* A child's time moves into its parent's figures when the parent waits for it. */
static bool is_inherited(const struct ledger *ledger, struct deaths *deaths, pid_t parent)
{
	if (!target_process(ledger->target, parent))
		return false;
	uint32_t index = interner_add(&deaths->parents, (uint32_t)parent);
	if (index == deaths->parents_wait.count) {
		AUTO_FREE char *status = file_read_text("/proc/%d/status", parent);
		ARRAY_PUSH(deaths->parents_wait,
		           !(procfs_number(status, "SigIgn", 16) >> (SIGCHLD - 1) & 1));
	}
	return deaths->parents_wait.items[index];
}

/* If its parent is gone too, its time went the same way. Parents are read before their children. */
static void retire(struct ledger *ledger, struct deaths *deaths, struct process *process)
{
	const struct process_account *account = process_account(process);
	uint32_t index = interner_find(&deaths->gone, (uint32_t)process->parent);
	pid_t parent = index == NONE ? process->parent : deaths->parents_of_gone.items[index];
	*ARRAY_SLOT(deaths->parents_of_gone, interner_add(&deaths->gone, (uint32_t)process->pid)) =
	        parent;
	if (!is_inherited(ledger, deaths, parent)) {
		ledger->events.retired_faults += account->faults;
		ledger->retired_ns +=
		        MAX(account->total_ns, account->base_ns + account->accounted_ns);
	}
	target_remove_process(ledger->target, process);
}

static void read_clocks(struct ledger *ledger, bool thorough)
{
	struct deaths deaths = {0};
	int64_t total_ns = 0;
	EACH_PROCESS (process, ledger->target) {
		const struct process_account *account = process_account(process);
		if (process == ledger->target->processes && process->name[0])
			ledger->first = thread_label_of(process, NULL);
		if (read_process(ledger, process, thorough))
			total_ns += account->total_ns;
		else
			retire(ledger, &deaths, process);
	}
	interner_deinit(&deaths.gone);
	interner_deinit(&deaths.parents);
	ARRAY_FREE(deaths.parents_of_gone);
	ARRAY_FREE(deaths.parents_wait);
	ledger->charged_ns = total_ns + ledger->retired_ns - ledger->base_ns;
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

/* The same for lost samples. */
static int64_t explain_by_losses(struct ledger *ledger, struct thread_label label, int64_t gap_ns)
{
	int64_t lost_ns =
	        MIN(gap_ns, (int64_t)(ledger->lost - ledger->lost_explained) * ledger->period_ns);
	if (!add_row(ledger, label, MARKER_LOST, lost_ns))
		return gap_ns;
	ledger->lost_explained += (uint64_t)((lost_ns + ledger->period_ns - 1) / ledger->period_ns);
	return gap_ns - lost_ns;
}

static void credit(struct thread *thread, int64_t weight_ns)
{
	ledger_account(thread)->accounted_ns += weight_ns;
	process_account(thread->process)->accounted_ns += weight_ns;
}

void ledger_write_off(struct ledger *ledger, struct thread *thread)
{
	int64_t owed_ns = thread_owed_ns(thread);
	if (owed_ns > MILLISECOND &&
	    add_row(ledger, thread_label_of(thread->process, thread), MARKER_NOT_SAMPLED, owed_ns))
		credit(thread, owed_ns);
}

static void settle_thread(struct ledger *ledger, struct thread *thread, bool final)
{
	/* At the end, no later sample will make up for a lag. */
	int64_t slack_ns =
	        MIN(coverage_of(ledger, thread).slack_ns, final ? 6 * ledger->period_ns : NEVER);
	int64_t gap_ns = MIN(thread_owed_ns(thread), ledger->charged_ns - ledger->accounted_ns);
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
	return count > 0 && push(ledger, sample, &(struct address){marker, MODULE_MARKERS}, 1)
	               ? count
	               : 0;
}

/* The counts run ahead of the samples still in the rings, so rows follow the previous reading. */
static void settle_events(struct ledger *ledger, bool final)
{
	struct event_account *events = &ledger->events;
	int64_t counted = events->counted, period = MAX(events->period, 1);
	events->faults = sum_faults(ledger) - events->faults_base;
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

static void settle_time(struct ledger *ledger, bool final)
{
	int64_t pending_ns = 0;
	EACH_THREAD (thread, ledger->target) {
		if (ledger->sees_all && !ledger_account(thread)->coverage.slack_ns) {
			/* Its count is only chance, unless samples were lost. */
			explain_by_losses(ledger, thread_label_of(thread->process, thread),
			                  MIN(thread_owed_ns(thread),
			                      ledger->charged_ns - ledger->accounted_ns));
			ledger_forgive(thread);
			continue;
		}
		settle_thread(ledger, thread, final);
		pending_ns += MAX(thread_owed_ns(thread), 0);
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
	if (unseen_ns > slack_ns)
		add_row(ledger, ledger->first,
		        ledger->sees_some ? MARKER_NOT_SAMPLED : MARKER_SHORT_LIVED,
		        unseen_ns - slack_ns / 2);

	/* Samples outrun the clocks where a hypervisor steals time, and the clocks lag a little. */
	owed_ns = ledger->charged_ns - ledger->accounted_ns;
	int64_t lag_ns = CLOCK_TICK_NS * (int64_t)MIN(HASH_COUNT(ledger->target->processes), 8);
	if (owed_ns < 0)
		ledger->correction_ns = MIN(owed_ns + lag_ns, 0);
	else
		ledger->correction_ns = ledger->sees_all ? MAX(owed_ns - pending_ns, 0) : 0;
}

void ledger_settle(struct ledger *ledger, bool final)
{
	read_clocks(ledger, final);
	if (event_is_time(&ledger->event))
		settle_time(ledger, final);
	else
		settle_events(ledger, final);
	ledger->settled_ns = now_ns();
}
