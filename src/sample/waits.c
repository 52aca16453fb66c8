#include "ptop/sample/waits.h"

#include "ptop/base/clock.h"
#include "ptop/sample/queueing.h"
#include "ptop/sample/sleep_stack.h"
#include "ptop/target/scan.h"

#define DEFAULT_HZ 500
#define IDLE_TICK_NS (20 * MILLISECOND)
#define FLUSH_NS (SECOND / 4)
#define THREADS_FOR_EACH_FLUSH 100 /* with more, idle time is written in larger lumps */

#define SLEEPS_FOR_A_HABIT 4
#define LAG_NS (100 * MILLISECOND)

struct sleeper {
	struct sampling *sampling;
	struct thread *thread;
	int64_t base_ns; /* of off-CPU time; moves up as that is written */
	struct queueing queueing;
	struct stack stack;
	uint32_t repeats;              /* how many sleeps before it were seen to have the same */
	struct task_times stack_times; /* when the stack was read */
	bool parked;                   /* in that stack, for long enough not to be watched */
};

static void write_last_sleep(struct sleeper *sleeper);

static void release_sleeper(void *data)
{
	struct sleeper *sleeper = data;
	write_last_sleep(sleeper);
	ARRAY_FREE(sleeper->stack.frames);
}

static int64_t blocked_clock_ns(const struct thread *thread, int64_t now)
{
	return now - thread->times.cpu_ns - thread->times.queued_ns;
}

static struct sleeper *sleeper_of(struct sampling *sampling, struct thread *thread, int64_t now)
{
	struct sleeper *sleeper = ATTACHED(thread, SLOT_WAITS, struct sleeper, release_sleeper);
	if (!sleeper->thread) {
		thread_read_times(thread, now);
		*sleeper = (struct sleeper){.base_ns = blocked_clock_ns(thread, now),
		                            .queueing.last = thread->times,
		                            .sampling = sampling,
		                            .thread = thread};
	}
	return sleeper;
}

static bool are_same(const struct stack *a, const struct stack *b)
{
	bool same = a->frames.count == b->frames.count;
	for (uint32_t i = 0; same && i < a->frames.count; i++)
		same = a->frames.items[i].elf_addr == b->frames.items[i].elf_addr &&
		       a->frames.items[i].module == b->frames.items[i].module;
	return same;
}

static void keep_stack(struct sleeper *sleeper, const struct stack *stack)
{
	sleeper->repeats = are_same(&sleeper->stack, stack) ? sleeper->repeats + 1 : 0;
	ARRAY_FREE(sleeper->stack.frames);
	ARRAY_COPY(sleeper->stack.frames, stack->frames);
	sleeper->stack_times = sleeper->thread->times;
}

static bool has_run_since_read(const struct thread *thread, const struct sleeper *sleeper)
{
	return !sleeper->stack.frames.count || thread->times.runs != sleeper->stack_times.runs ||
	       thread->times.cpu_ns != sleeper->stack_times.cpu_ns;
}

static void write_blocked(struct sampling *sampling, struct thread *thread, struct sleeper *sleeper,
                          const struct stack *stack, int64_t weight_ns, bool measured)
{
	if (weight_ns <= 0)
		return;
	ledger_add_wait(&sampling->ledger, thread, stack, STATE_BLOCKED, weight_ns, measured);
	sleeper->base_ns += weight_ns;
}

static void write_runnable(struct sampling *sampling, struct thread *thread,
                           const struct stack *stack_or_null, int64_t weight_ns)
{
	if (weight_ns > 0)
		ledger_add_wait(&sampling->ledger, thread,
		                stack_or_null ? stack_or_null : &(struct stack){0}, STATE_RUNNABLE,
		                weight_ns, true);
}

/* A wait for a CPU after a sleep belongs to that sleep, and any other to the code that was
 * preempted, for which the next sample stands. */
static void write_queued(struct sampling *sampling, struct thread *thread, struct sleeper *sleeper,
                         struct task_times times, bool is_asleep)
{
	bool was_asleep = sleeper->stack.frames.count &&
	                  sleeper->queueing.last.runs == sleeper->stack_times.runs;
	struct queued_time queued =
	        queueing_divide(&sleeper->queueing, thread, times, was_asleep, is_asleep);
	bool is_sleep_known =
	        (was_asleep && queued.wakings == 1) || sleeper->repeats >= SLEEPS_FOR_A_HABIT;
	write_runnable(sampling, thread, is_sleep_known ? &sleeper->stack : NULL, queued.waking_ns);
	write_runnable(sampling, thread, NULL, queued.unplaced_ns);
	ledger_account(thread)->queued_ns += queued.preempted_ns;
}

static void watch(struct sampling *sampling, struct thread *thread, struct sleeper *sleeper,
                  int64_t interval_ns, int64_t now)
{
	struct task_call call;
	struct task_times times = thread->times;
	bool is_asleep = procfs_call(thread->process->pid, thread->tid, &call) && !call.running;
	bool is_new = is_asleep && has_run_since_read(thread, sleeper);
	/* One that ends as it is read is still a sample, or longer sleeps would get its time. */
	bool is_missed = is_new && !sleep_stack_read(sampling, thread, &call);
	write_queued(sampling, thread, sleeper, times, is_asleep);
	if (!is_asleep)
		return;

	if (is_new && !is_missed)
		keep_stack(sleeper, &sampling->stack);
	int64_t owed_ns = blocked_clock_ns(thread, now) - sleeper->base_ns;
	sleeper->parked = !is_missed && !thread_is_active(thread, now);
	if (!sleeper->parked)
		write_blocked(sampling, thread, sleeper,
		              is_missed ? &sampling->stack : &sleeper->stack,
		              ledger_instalment(owed_ns, interval_ns), false);
}

static void flush(struct sampling *sampling, struct thread *thread, struct sleeper *sleeper,
                  bool final, int64_t now)
{
	int64_t owed_ns = blocked_clock_ns(thread, now) - sleeper->base_ns;
	if (sleeper->parked || (final && !has_run_since_read(thread, sleeper))) {
		write_blocked(sampling, thread, sleeper, &sleeper->stack, owed_ns, true);
	} else if (owed_ns > 4 * LAG_NS) {
		struct address unseen = {MARKER_BLOCKED, MODULE_MARKERS};
		write_blocked(sampling, thread, sleeper, &(struct stack){.frames = {&unseen, 1, 1}},
		              owed_ns - LAG_NS, true);
	}
}

/* A parked thread can wake and end between two ticks. */
static void write_last_sleep(struct sleeper *sleeper)
{
	if (sleeper && sleeper->parked) {
		flush(sleeper->sampling, sleeper->thread, sleeper, true, now_ns());
		sleeper->parked = false;
	}
}

static uint32_t visit_threads(struct sampling *sampling, int64_t interval_ns, bool flushing,
                              int64_t now)
{
	uint32_t watched = 0;
	EACH_THREAD (thread, sampling->target) {
		if (thread->ended)
			write_last_sleep(thread->attachments[SLOT_WAITS].data);
		if (thread->ended || thread->process->awaits_exec)
			continue;
		struct sleeper *sleeper = sleeper_of(sampling, thread, now);
		bool woke = sleeper->parked && has_run_since_read(thread, sleeper);
		if (flushing || woke)
			flush(sampling, thread, sleeper, false, now);
		sleeper->parked &= !woke;
		if (!sleeper->parked) {
			watch(sampling, thread, sleeper, interval_ns, now);
			watched++;
		}
	}
	return watched;
}

int64_t waits_tick(struct waits *waits, struct sampling *sampling, int64_t now)
{
	if (now < waits->clock.next_ns)
		return waits->clock.next_ns;

	int64_t start_cpu_ns = own_cpu_ns();
	EACH_PROCESS (process, sampling->target)
		process_read_times(sampling->target, process, false);

	int64_t period_ns =
	        SECOND /
	        (sampling->frequency_hz ? MIN(sampling->frequency_hz, 2 * DEFAULT_HZ) : DEFAULT_HZ);
	int64_t lumps = MIN(1 + HASH_COUNT(sampling->target->threads) / THREADS_FOR_EACH_FLUSH, 8);
	bool flushing = now - waits->flushed_ns > lumps * FLUSH_NS;
	if (flushing)
		waits->flushed_ns = now;
	uint32_t watched =
	        visit_threads(sampling, MAX(waits->clock.period_ns, period_ns), flushing, now);

	int64_t spent_ns = own_cpu_ns() - start_cpu_ns;
	return jitter_advance(&waits->clock, &sampling->random,
	                      watched ? period_ns : MAX(period_ns, IDLE_TICK_NS), spent_ns, now);
}

void waits_finish(struct waits *waits, struct sampling *sampling)
{
	int64_t now = now_ns();
	EACH_THREAD (thread, sampling->target) {
		struct sleeper *sleeper = thread->attachments[SLOT_WAITS].data;
		if (sleeper && !thread->ended && thread_read_times(thread, now))
			flush(sampling, thread, sleeper, true, now);
		ledger_add_queued(&sampling->ledger, thread, &(struct stack){0}, now);
	}
	target_clear_slot(sampling->target, SLOT_WAITS);
	*waits = (struct waits){0};
}
