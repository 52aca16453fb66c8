#include "ptop/sample/timers.h"

#include "ptop/base/clock.h"
#include "ptop/sample/capture.h"
#include "ptop/sample/caution.h"
#include "ptop/sample/inject.h"
#include "ptop/sample/tracer.h"
#include "ptop/sample/transfer.h"
#include "ptop/target/scan.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <utlist.h>

#define TIMER_MARK 0x706f7470 /* in each signal's value */
#define IDLING_PERIOD_NS (100 * MILLISECOND)
#define EVERY_TICK_NS (200 * MICROSECOND)
#define MOST_TICKS_IN_A_PERIOD 3
#define WORTH_A_TIMER_NS (8 * MILLISECOND)
#define FIRST_REST_NS (SECOND / 4)
#define GRACE_NS (30 * MILLISECOND) /* for a timer's own signal to bring a harmless stop */

struct made_timer {
	int id;
	pid_t tid;
};

/* Timers belong to the process: they outlive their threads, and any thread can delete them. */
struct process_timers {
	ARRAY(struct made_timer) made;
};

static void release_timers(void *data)
{
	ARRAY_FREE(((struct process_timers *)data)->made);
}

static struct process_timers *timers_of(struct process *process)
{
	return ATTACHED(process, SLOT_TRACER, struct process_timers, release_timers);
}

static int64_t kernel_tick_ns(void)
{
	struct timespec resolution = {0};
	clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
	return resolution.tv_nsec;
}

/* A tick early in a turn follows less CPU time than a later one, and so is less likely to find a
 * timer due. Where ticks are few enough, a thread that works in turns is sampled at every one. */
static int64_t sampling_period_ns(const struct sampling *sampling, const struct tracee *tracee)
{
	int64_t period_ns = sampling->ledger.period_ns;
	return tracee->weights.in_turns && period_ns <= MOST_TICKS_IN_A_PERIOD * kernel_tick_ns()
	               ? MIN(EVERY_TICK_NS, period_ns - 1)
	               : period_ns;
}

void timers_plan(struct sampling *sampling, struct thread *thread, bool sampled_by_stops,
                 int64_t now)
{
	struct tracee *tracee = tracee_of(thread);
	if (thread->times.cpu_ns - tracee->exec_cpu_ns < WORTH_A_TIMER_NS ||
	    now < tracee->rest_until_ns)
		return;

	/* A preloaded sanitizer may be mapped only after the timer was planned. */
	if (caution_checks_leaks(thread->process))
		tracee->wanted_period_ns = 0;

	struct failure why;
	if (!tracee->wanted_period_ns && !caution_pick_timer_signal(sampling, thread, &why)) {
		tracee->rest_until_ns = now + 2 * SECOND;
		if (!sampling->tracer->timers_made &&
		    thread->tid == sampling->target->processes->pid)
			sampling->unsuited = why;
		return;
	}
	tracee->wanted_period_ns = sampled_by_stops
	                                   ? MAX(IDLING_PERIOD_NS, 2 * sampling->ledger.period_ns)
	                                   : sampling_period_ns(sampling, tracee);
}

void timers_rest(struct thread *thread)
{
	struct tracee *tracee = tracee_of(thread);
	tracee->rest_ns = CLAMP(2 * tracee->rest_ns, FIRST_REST_NS, 60 * SECOND);
	tracee->rest_until_ns = now_ns() + tracee->rest_ns;
	tracee->wanted_period_ns = 0;
}

void timers_forget(struct process *process)
{
	struct thread *thread;
	timers_of(process)->made.count = 0;
	DL_FOREACH (process->threads, thread) {
		struct tracee *tracee = tracee_of(thread);
		tracee->timer_signal = 0;
		tracee->timer_period_ns = tracee->wanted_period_ns = 0;
		tracee->exec_cpu_ns = thread->times.cpu_ns;
	}
}

static bool create_timer(struct sampling *sampling, struct thread *thread, bool *stopped)
{
	struct failure ignored;
	int signal = caution_pick_timer_signal(sampling, thread, &ignored);
	struct creation {
		struct sigevent event;
		int id;
	} creation = {.event = {.sigev_value.sival_int = TIMER_MARK,
	                        .sigev_signo = signal,
	                        .sigev_notify = SIGEV_THREAD_ID,
	                        ._sigev_un._tid = procfs_inner_id(thread->tid)}};
	struct remote_call call = {
	        .number = SYS_timer_create,
	        .arguments = {CLOCK_THREAD_CPUTIME_ID, 0, offsetof(struct creation, id)},
	        .pointers = 1 << 1 | 1 << 2,
	        .data = &creation,
	        .data_size = sizeof creation,
	};
	if (!signal || !inject_call(thread, &call, stopped) || call.result < 0)
		return false;

	struct tracee *tracee = tracee_of(thread);
	tracee->timer_id = creation.id;
	tracee->timer_signal = signal;
	tracee->timer_period_ns = 0;
	ARRAY_PUSH(timers_of(thread->process)->made, {tracee->timer_id, thread->tid});
	sampling->tracer->timers_made++;
	return true;
}

static void set_period(struct thread *thread, bool *stopped)
{
	struct tracee *tracee = tracee_of(thread);
	struct timespec period = timespec_from_ns(tracee->wanted_period_ns);
	struct remote_call call = {
	        .number = SYS_timer_settime,
	        .arguments = {(uint64_t)tracee->timer_id},
	        .pointers = 1 << 2,
	        .data = &(struct itimerspec){period, period},
	        .data_size = sizeof(struct itimerspec),
	};
	if (inject_call(thread, &call, stopped) && call.result == 0)
		tracee->timer_period_ns = tracee->wanted_period_ns;
}

static bool is_wanted(const struct target *target, const struct made_timer *timer)
{
	struct thread *owner = target_thread(target, timer->tid);
	const struct tracee *tracee = owner && !owner->ended ? tracee_of(owner) : NULL;
	return tracee && tracee->wanted_period_ns && tracee->timer_signal &&
	       tracee->timer_id == timer->id;
}

/* A filter that the process has installed since might kill it for the call. */
static void delete_unwanted(struct sampling *sampling, struct thread *thread, bool *stopped)
{
	struct process_timers *timers = timers_of(thread->process);
	for (uint32_t i = timers->made.count; i-- > 0;) {
		struct made_timer timer = timers->made.items[i];
		struct remote_call call = {.number = SYS_timer_delete,
		                           .arguments = {(uint64_t)timer.id}};
		if (is_wanted(sampling->target, &timer) ||
		    (caution_may_inject(sampling, thread) && !inject_call(thread, &call, stopped)))
			continue;
		timers->made.items[i] = timers->made.items[--timers->made.count];
		struct thread *owner = target_thread(sampling->target, timer.tid);
		if (owner && tracee_of(owner)->timer_id == timer.id)
			tracee_of(owner)->timer_signal = 0;
	}
}

bool timers_adjust(struct sampling *sampling, struct thread *thread)
{
	struct tracee *tracee = tracee_of(thread);
	bool stopped = true;
	if (!sampling->tracer->uses_timers)
		return true;

	delete_unwanted(sampling, thread, &stopped);
	if (tracee->wanted_period_ns && !tracee->timer_signal && stopped &&
	    !create_timer(sampling, thread, &stopped))
		timers_rest(thread);
	if (tracee->timer_signal && tracee->wanted_period_ns &&
	    tracee->wanted_period_ns != tracee->timer_period_ns &&
	    caution_may_inject(sampling, thread))
		set_period(thread, &stopped);
	return stopped;
}

bool timers_claim_signal(struct thread *thread, int signal, int64_t *weight_ns)
{
	siginfo_t info;
	if ((signal != SIGURG && signal != SIGWINCH) ||
	    ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) < 0 || info.si_code != SI_TIMER ||
	    info.si_value.sival_int != TIMER_MARK)
		return false;
	bool current =
	        tracee_of(thread)->timer_signal && info.si_timerid == tracee_of(thread)->timer_id;
	*weight_ns =
	        current ? (1 + (int64_t)info.si_overrun) * tracee_of(thread)->timer_period_ns : 0;
	return true;
}

bool timers_sample(const struct sampling *sampling, struct thread *thread)
{
	const struct tracee *tracee = tracee_of(thread);
	return tracee->timer_period_ns && tracee->wanted_period_ns &&
	       MAX(tracee->timer_period_ns, tracee->wanted_period_ns) <= sampling->ledger.period_ns;
}

void timers_take_sample(struct sampling *sampling, struct thread *thread,
                        const struct stopped *stopped, int64_t weight_ns)
{
	if (!weight_ns || !timers_sample(sampling, thread))
		return;
	sampling->stack.frames.count = 0;
	capture_stack(sampling, thread, stopped_registers(stopped));
	thread_read_times(thread, now_ns());
	struct tracee *tracee = tracee_of(thread);
	if (tracee->timer_period_ns < sampling->ledger.period_ns)
		stop_weights_add_sample(&tracee->weights, sampling, thread, kernel_tick_ns());
	else
		ledger_add_glimpse(&sampling->ledger, thread, &sampling->stack, weight_ns);
}

/* Prefers a thread that is asleep in a call that restarts, then one whose stop is safe. */
static int rank_for_stop(struct thread *thread, int64_t now)
{
	struct task_call call;
	if (thread->ended || now < tracee_of(thread)->refused_until_ns ||
	    !procfs_call(thread->process->pid, thread->tid, &call))
		return 0;
	if (call.running)
		return caution_judge(thread, now) == STOP_SAFE ? 4 : 2;
	return transfer_is_fragile(&call) ? 1 : 3;
}

static void prompt_process(struct tracer *tracer, struct process *process, int64_t waited_ns)
{
	int64_t now = now_ns();
	struct thread *thread, *best = NULL;
	int best_rank = 0;
	DL_FOREACH (process->threads, thread) {
		if (tracer_awaits_stop(thread))
			return;
		int rank = best_rank < 4 ? rank_for_stop(thread, now) : 0;
		best = rank > best_rank ? thread : best;
		best_rank = MAX(rank, best_rank);
	}
	if (best && waited_ns >= (4 - best_rank) * (4 - best_rank) * GRACE_NS)
		tracer_interrupt(tracer, best, now);
}

bool timers_prompt_deletion(struct sampling *sampling, int64_t waited_ns)
{
	bool left = false;
	EACH_PROCESS (process, sampling->target) {
		struct task_stat stat;
		if (!timers_of(process)->made.count || !procfs_stat(process->pid, 0, &stat) ||
		    task_stat_is_of_ended_process(&stat))
			continue;
		prompt_process(sampling->tracer, process, waited_ns);
		left = true;
	}
	return left;
}
