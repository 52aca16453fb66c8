#include "ptop/sample/stops.h"

#include "ptop/base/clock.h"
#include "ptop/base/seccomp.h"
#include "ptop/sample/capture.h"
#include "ptop/sample/caution.h"
#include "ptop/sample/lookout.h"
#include "ptop/sample/timers.h"
#include "ptop/sample/tracer.h"
#include "ptop/target/scan.h"

#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>

#define IDLE_TICK_NS (20 * MILLISECOND)
#define SHALLOW_STOPS_TO_RETURN 500
#define CLOCK_LAG_NS (30 * MILLISECOND)
#define WAKING_NS (100 * MICROSECOND) /* from taking a thread's CPU to reading the clock */
#define LATE_NS (300 * MICROSECOND)
#define VISITS_BETWEEN_STOPS 16
#define LAG_IN_SAMPLES 24 /* how far a stopped thread's samples may fall behind by chance */

/* An adopted thread pays for the backend's interrupts too, so its stops come half as often. */
static int64_t stop_period_ns(const struct sampling *sampling)
{
	return sampling->ledger.period_ns * (sampling->tracer->stops_all ? 1 : 2);
}

static int64_t tick_interval_ns(const struct sampling *sampling)
{
	return MAX(sampling->tracer->clock.period_ns, stop_period_ns(sampling));
}

bool stops_have_adopted(struct thread *thread)
{
	const struct tracee *tracee = thread->attachments[SLOT_TRACER].data;
	return tracee && tracee->adopted_above;
}

static void cover(struct thread *thread, enum marker blind_spot, int64_t slack_ns)
{
	ledger_account(thread)->coverage = (struct coverage){blind_spot, slack_ns};
}

void stops_adopt(struct sampling *sampling, struct thread *thread, uint32_t copy_size)
{
	int64_t now = now_ns();
	struct tracee *tracee = tracee_of(thread);
	if (now < tracee->refused_until_ns || !thread_read_times(thread, now) ||
	    caution_judge(thread, now) != STOP_SAFE)
		return;
	if (!seccomp_allows(SYS_ptrace)) {
		tracee->refused_until_ns = NEVER;
		return;
	}
	if (!tracer_interrupt(sampling->tracer, thread, now)) {
		tracee->refused_until_ns = now + 10 * SECOND;
		return;
	}
	tracee->adopted_above = copy_size;
	tracee->shallow_stops = 0;
	sampling->tracer->adopted++;
	cover(thread, MARKER_NOT_SAMPLED, 2 * LAG_IN_SAMPLES * stop_period_ns(sampling));
}

static void hand_back(struct thread *thread)
{
	tracee_of(thread)->adopted_above = 0;
	cover(thread, MARKER_NOT_SAMPLED, 0);
}

/* A thread that was waiting for a CPU stands in the call that it woke from, or where the kernel's
 * tick preempted it, and neither is a random moment of its work. In a crowd that has slowed the
 * clock, nearly all are preempted, and their stops are too few to give up. */
static bool was_off_cpu(const struct sampling *sampling, struct thread *thread,
                        const struct stopped *stopped)
{
	const struct tracee *tracee = tracee_of(thread);
	int64_t now = now_ns();
	if (!thread_read_times(thread, now))
		return false;
	if (stopped->phase != CALL_OUTSIDE)
		return thread->times.runs != tracee->asked_times.runs;
	return sampling->tracer->clock.period_ns <= stop_period_ns(sampling) &&
	       thread->times.queued_ns - tracee->asked_times.queued_ns >
	               now - sampling->tracer->ticked_ns + WAKING_NS;
}

void stops_take_sample(struct sampling *sampling, struct thread *thread,
                       const struct stopped *stopped)
{
	struct tracee *tracee = tracee_of(thread);
	bool is_off_cpu = was_off_cpu(sampling, thread, stopped);
	if (is_off_cpu && (stopped->phase != CALL_OUTSIDE || !ledger_account(thread)->queued_ns))
		return;

	sampling->stack.frames.count = 0;
	capture_stack(sampling, thread, stopped_registers(stopped));
	if (is_off_cpu) { /* which is just where it waits for a CPU */
		ledger_add_queued(&sampling->ledger, thread, &sampling->stack, now_ns());
		return;
	}
	stop_weights_add_sample(&tracee->weights, sampling, thread, tracee->interval_ns);

	bool deep = sampling->stack.bytes_used > tracee->adopted_above / 2;
	tracee->shallow_stops = deep ? 0 : tracee->shallow_stops + 1;
	if (tracee->adopted_above && tracee->shallow_stops > SHALLOW_STOPS_TO_RETURN)
		hand_back(thread);
}

/* Says how the thread is sampled from now on, and returns whether that is by stops. */
static bool plan(struct sampling *sampling, struct thread *thread, enum stop_risk risk, int64_t now)
{
	struct tracee *tracee = tracee_of(thread);
	int64_t period_ns = stop_period_ns(sampling);
	bool by_stops = risk == STOP_SAFE && now >= tracee->refused_until_ns;
	if (sampling->tracer->uses_timers)
		timers_plan(sampling, thread, by_stops, now);

	if (tracee->adopted_above) {
		if (!by_stops)
			hand_back(thread);
	} else if (by_stops || risk == STOP_TOO_EARLY || tracee->timer_signal) {
		cover(thread, MARKER_NOT_SAMPLED, LAG_IN_SAMPLES * period_ns);
	} else {
		cover(thread, MARKER_NOT_STOPPED, period_ns);
	}
	return by_stops;
}

/* A thread that calls exec takes over its leader's number, and brings its own clock along. */
static void notice_new_leader(struct thread *thread, int64_t now)
{
	struct tracee *tracee = tracee_of(thread);
	int64_t step_ns = thread->times.cpu_ns - tracee->seen_cpu_ns;
	if (thread->tid == thread->process->pid && tracee->seen_at_ns &&
	    (step_ns < 0 || step_ns > now_ns() - tracee->seen_at_ns + CLOCK_LAG_NS)) {
		ledger_account(thread)->base_ns += step_ns;
		caution_forget(thread);
	}
	tracee->seen_at_ns = now;
	tracee->seen_cpu_ns = thread->times.cpu_ns;
}

/* The time goes to a row, or the next samples would take it, and those come later in its turn. */
static void forgo_sample(struct sampling *sampling, struct thread *thread, enum marker marker)
{
	sampling->stack.frames.count = 0;
	stack_push_marker(&sampling->stack, marker);
	stop_weights_add_sample(&tracee_of(thread)->weights, sampling, thread,
	                        tick_interval_ns(sampling));
}

static void ask_for_stop(struct sampling *sampling, struct thread *thread, bool is_sample,
                         int64_t now)
{
	struct tracee *tracee = tracee_of(thread);
	if (!tracee->wanted_period_ns && caution_should_wait(thread, now)) {
		forgo_sample(sampling, thread, MARKER_NOT_STOPPED);
		return;
	}
	tracee->interval_ns = is_sample ? tick_interval_ns(sampling) : 0;
	tracee->asked_times = thread->times;
	tracer_interrupt(sampling->tracer, thread, now);
}

/* A thread that has just woken keeps its CPU for a while, and the tick that waits behind it comes
 * at no random moment of its turn. */
static bool has_delayed_tick(const struct tracer *tracer, const struct thread *thread,
                             int64_t used_ns)
{
	struct task_stat stat;
	return tracer->late_ns > LATE_NS && used_ns > tracer->late_ns / 2 &&
	       procfs_stat(thread->process->pid, thread->tid, &stat) && stat.cpu == sched_getcpu();
}

/* False when there is no news of it. */
static bool read_call(struct thread *thread, struct task_call *call, int64_t now)
{
	struct tracee *tracee = tracee_of(thread);
	if ((tracee->asleep_at_run && thread->times.runs == tracee->asleep_at_run) ||
	    tracer_awaits_stop(thread) || !procfs_call(thread->process->pid, thread->tid, call))
		return false;
	tracee->asleep_at_run = call->running ? 0 : thread->times.runs;
	if (!call->running)
		stop_weights_note_sleep(&tracee->weights);
	/* Once the leader has ended, the memory map has to be read through another thread. */
	if (!call->running && !call->pc && thread->tid == thread->process->pid)
		thread->ended = procfs_has_ended(thread->tid);
	caution_note_call(thread, call, now);
	return true;
}

static void visit(struct sampling *sampling, struct thread *thread, int64_t now)
{
	struct tracee *tracee = tracee_of(thread);
	int64_t since_sleep_ns =
	        tracee->asleep_at_run ? thread->times.cpu_ns - tracee->seen_cpu_ns : 0;
	struct task_call call;
	notice_new_leader(thread, now);
	if (!read_call(thread, &call, now))
		return;

	enum stop_risk risk = caution_judge(thread, now);
	bool by_stops = plan(sampling, thread, risk, now);
	/* It takes one stop to give a timer to a thread that is otherwise left alone. */
	bool needs_timer = tracee->wanted_period_ns && !tracee->timer_signal &&
	                   (risk == STOP_IN_KERNEL || risk == STOP_IN_BULK) &&
	                   now >= tracee->refused_until_ns;
	if (by_stops && has_delayed_tick(sampling->tracer, thread, since_sleep_ns)) {
		forgo_sample(sampling, thread, MARKER_NOT_SAMPLED);
		sampling->tracer->late_ns = 0;
	} else if (call.running && (by_stops || needs_timer)) {
		ask_for_stop(sampling, thread, by_stops, now);
	} else if (call.running && risk == STOP_TOO_EARLY && tracee->weights.in_turns) {
		forgo_sample(sampling, thread, MARKER_NOT_SAMPLED);
	}
}

/* A stopped thread must not have to wait for the end of a long round. */
static void visit_in_crowd(struct sampling *sampling, struct thread *thread, int64_t now)
{
	struct tracer *tracer = sampling->tracer;
	visit(sampling, thread, now);
	if (++tracer->visits % VISITS_BETWEEN_STOPS == 0 &&
	    poll(&(struct pollfd){.fd = tracer->descriptor, .events = POLLIN}, 1, 0) > 0)
		tracer_handle_stops(sampling);
}

static uint32_t visit_adopted(struct sampling *sampling, int64_t now)
{
	sampling->tracer->adopted = 0;
	uint32_t visited = 0;
	EACH_THREAD (thread, sampling->target) {
		if (!stops_have_adopted(thread))
			continue;
		sampling->tracer->adopted++;
		if (!thread->ended && thread_read_times(thread, now)) {
			visit(sampling, thread, now);
			visited += thread_is_active(thread, now);
		}
	}
	return visited;
}

int64_t stops_tick(struct sampling *sampling, int64_t now)
{
	struct tracer *tracer = sampling->tracer;
	if (!tracer->stops_all && !tracer->adopted)
		return NEVER;
	if (now < tracer->clock.next_ns)
		return tracer->clock.next_ns;

	int64_t start_cpu_ns = own_cpu_ns();
	int64_t period_ns = stop_period_ns(sampling);
	tracer->ticked_ns = now;
	tracer->late_ns = now - tracer->clock.next_ns;
	uint32_t visited = tracer->stops_all ? lookout_make_round(sampling, visit_in_crowd)
	                                     : visit_adopted(sampling, now);
	int64_t spent_ns = own_cpu_ns() - start_cpu_ns;
	return jitter_advance(&tracer->clock, &sampling->random,
	                      visited ? period_ns : MAX(period_ns, IDLE_TICK_NS), spent_ns, now);
}

/* Where other threads' samples have run ahead by chance, they stand for this time already. */
void stops_close_account(void *context, struct thread *thread)
{
	struct sampling *sampling = context;
	if (!tracee_of(thread)->weights.usual_ns)
		return;
	process_read_clock(sampling->target, thread->process);
	ledger_write_off(&sampling->ledger, thread, ledger_process_owed_ns(thread->process));
}

void stops_finish(struct sampling *sampling)
{
	EACH_THREAD (thread, sampling->target) {
		struct coverage *coverage = &ledger_account(thread)->coverage;
		coverage->slack_ns = MIN(coverage->slack_ns, MILLISECOND);
	}
}
