#include "ptop/sample/waits.h"

#include "ptop/base/clock.h"
#include "ptop/profile/wait_number.h"
#include "ptop/sample/capture.h"
#include "ptop/target/scan.h"

#define DEFAULT_HZ 500
#define IDLE_TICK_NS (20 * MILLISECOND)
#define FLUSH_NS (SECOND / 4)
#define THREADS_FOR_EACH_FLUSH 100 /* with more, idle time is written in larger lumps */

#define LAG_NS (100 * MILLISECOND)

struct sleeper {
	struct sampling *sampling;
	struct thread *thread;
	int64_t base_ns;        /* of off-CPU time; moves up as that is written */
	struct task_times last; /* at the last tick */
	struct stack stack;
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
		                            .last = thread->times,
		                            .sampling = sampling,
		                            .thread = thread};
	}
	return sleeper;
}

static void name_wait(struct stack *stack, const struct thread *thread,
                      const struct task_call *call, bool narrow)
{
	struct task_stat stat = {0};
	procfs_stat(thread->process->pid, thread->tid, &stat);
	if (stat.state == 'T' || stat.state == 't') {
		stack_push_marker(stack, MARKER_STOPPED);
		return;
	}
	if (stat.state == 'D')
		stack_push_marker(stack, MARKER_DISK);
	if (call->number >= 0 && !narrow)
		ARRAY_PUSH(stack->frames,
		           {wait_number(architecture_native->machine, (uint32_t)call->number),
		            MODULE_WAITS});
	if (!stack->frames.count)
		stack_push_marker(stack, MARKER_BLOCKED);
}

/* False when the thread woke meanwhile: what was read may then be any mixture. */
static bool read_stack(struct sampling *sampling, struct thread *thread, struct sleeper *sleeper,
                       const struct task_call *call)
{
	const struct mapping *code = memory_map_find(&thread->process->map, call->pc);
	uint16_t machine =
	        code && code->image->machine ? code->image->machine : architecture_native->machine;
	const struct architecture *known = architecture_of(machine);
	struct registers registers = {.architecture = known ? known : architecture_native};
	registers_set(&registers, registers.architecture->sp, call->sp);
	registers_set(&registers, registers.architecture->pc, call->pc);

	sampling->stack.frames.count = 0;
	name_wait(&sampling->stack, thread, call, known != architecture_native);
	if (call->pc)
		capture_stack(sampling, thread, registers);

	struct task_times before = thread->times;
	struct task_call after;
	if (!thread_read_times(thread, now_ns()) || thread->times.runs != before.runs ||
	    !procfs_call(thread->process->pid, thread->tid, &after) || after.running ||
	    after.sp != call->sp)
		return false;
	ARRAY_FREE(sleeper->stack.frames);
	ARRAY_COPY(sleeper->stack.frames, sampling->stack.frames);
	sleeper->stack_times = thread->times;
	return true;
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

/* The first wait for a CPU after a sleep belongs to that sleep, and any other to the code that was
 * preempted. Where several fall between two ticks, each is taken to be as long as the others. */
static void write_queued(struct sampling *sampling, struct thread *thread, struct sleeper *sleeper)
{
	int64_t queued_ns = thread->times.queued_ns - sleeper->last.queued_ns;
	int64_t arrivals = (int64_t)(thread->times.runs - sleeper->last.runs);
	bool just_woken =
	        sleeper->stack.frames.count && sleeper->last.runs == sleeper->stack_times.runs;
	int64_t waking_ns = just_woken ? queued_ns / MAX(arrivals, 1) : 0;
	if (waking_ns > 0)
		ledger_add_wait(&sampling->ledger, thread, &sleeper->stack, STATE_RUNNABLE,
		                waking_ns, true);
	ledger_account(thread)->queued_ns += queued_ns - waking_ns;
	sleeper->last = thread->times;
}

static void watch(struct sampling *sampling, struct thread *thread, struct sleeper *sleeper,
                  int64_t interval_ns, int64_t now)
{
	struct task_call call;
	write_queued(sampling, thread, sleeper);
	if (!procfs_call(thread->process->pid, thread->tid, &call) || call.running ||
	    (has_run_since_read(thread, sleeper) && !read_stack(sampling, thread, sleeper, &call)))
		return;

	int64_t owed_ns = blocked_clock_ns(thread, now) - sleeper->base_ns;
	sleeper->parked = !thread_is_active(thread, now);
	if (!sleeper->parked)
		write_blocked(sampling, thread, sleeper, &sleeper->stack,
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
		ledger_add_queued(&sampling->ledger, thread, &(struct stack){0}, now, true);
	}
	target_clear_slot(sampling->target, SLOT_WAITS);
	*waits = (struct waits){0};
}
