#include "ptop/sample/stops.h"

#include "ptop/base/clock.h"
#include "ptop/base/seccomp.h"
#include "ptop/sample/capture.h"
#include "ptop/sample/caution.h"
#include "ptop/sample/timers.h"
#include "ptop/sample/tracer.h"
#include "ptop/target/scan.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

#define IDLE_TICK_NS (20 * MILLISECOND)
#define SHALLOW_STOPS_TO_RETURN 500
#define CLOCK_LAG_NS (30 * MILLISECOND)
#define WAKING_NS (100 * MICROSECOND) /* from taking a thread's CPU to reading the clock */
#define SMOOTHING 16
#define LAG_IN_SAMPLES 24 /* how far a stopped thread's samples may fall behind by chance */

/* An adopted thread pays for the backend's interrupts too, so its stops come half as often. */
static int64_t stop_period_ns(const struct sampling *sampling)
{
	return sampling->ledger.period_ns * (sampling->tracer->stops_all ? 1 : 2);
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

/* A thread that shares a CPU, or that ptop gets to late, uses more or less than one interval
 * between samples. Weights that assumed the interval would leave its total that much adrift. */
static int64_t usual_weight_ns(struct thread *thread)
{
	struct tracee *tracee = tracee_of(thread);
	int64_t step_ns = thread->times.cpu_ns - tracee->sampled_cpu_ns;
	tracee->smoothing = MIN(tracee->smoothing + 1, SMOOTHING);
	if (!tracee->usual_ns)
		tracee->usual_ns = tracee->interval_ns;
	else
		tracee->usual_ns +=
		        (CLAMP(step_ns, 0, SMOOTHING * tracee->interval_ns) - tracee->usual_ns) /
		        tracee->smoothing;
	tracee->sampled_cpu_ns = thread->times.cpu_ns;
	return tracee->usual_ns;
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
	               now - tracee->seen_at_ns + WAKING_NS;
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
		ledger_add_queued(&sampling->ledger, thread, &sampling->stack, now_ns(), true);
		return;
	}
	ledger_add_glimpse(&sampling->ledger, thread, &sampling->stack, usual_weight_ns(thread));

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

static void visit(struct sampling *sampling, struct thread *thread, int64_t interval_ns,
                  int64_t now)
{
	struct tracee *tracee = tracee_of(thread);
	struct task_call call;
	notice_new_leader(thread, now);
	if (tracer_awaits_stop(thread) || !procfs_call(thread->process->pid, thread->tid, &call))
		return;
	/* Once the leader has ended, the memory map has to be read through another thread. */
	if (!call.running && !call.pc && thread->tid == thread->process->pid)
		thread->ended = procfs_has_ended(thread->tid);
	caution_note_call(thread, &call, now);

	enum stop_risk risk = caution_judge(thread, now);
	bool by_stops = plan(sampling, thread, risk, now);
	/* It takes one stop to give a timer to a thread that is otherwise left alone. */
	bool needs_timer = tracee->wanted_period_ns && !tracee->timer_signal &&
	                   (risk == STOP_IN_KERNEL || risk == STOP_IN_BULK) &&
	                   now >= tracee->refused_until_ns;
	if (!call.running || (!by_stops && !needs_timer) ||
	    (!tracee->wanted_period_ns && caution_should_wait(thread, now)))
		return;
	tracee->interval_ns = by_stops ? interval_ns : 0;
	tracee->asked_times = thread->times;
	tracer_interrupt(sampling->tracer, thread, now);
}

static uint32_t visit_threads(struct sampling *sampling, int64_t interval_ns, int64_t now)
{
	struct tracer *tracer = sampling->tracer;
	uint32_t visited = 0;
	tracer->adopted = 0;
	EACH_THREAD (thread, sampling->target) {
		tracer->adopted += stops_have_adopted(thread);
		if (thread->ended || thread->process->awaits_exec ||
		    !(tracer->stops_all || stops_have_adopted(thread)))
			continue;
		if (!tracer->stops_all)
			thread_read_times(thread, now);
		if (thread_is_active(thread, now)) {
			visit(sampling, thread, interval_ns, now);
			visited++;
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
	if (tracer->stops_all) {
		EACH_PROCESS (process, sampling->target)
			process_read_times(sampling->target, process, false);
	}
	int64_t period_ns = stop_period_ns(sampling);
	uint32_t visited = visit_threads(sampling, MAX(tracer->clock.period_ns, period_ns), now);
	int64_t spent_ns = own_cpu_ns() - start_cpu_ns;
	return jitter_advance(&tracer->clock, &sampling->random,
	                      visited ? period_ns : MAX(period_ns, IDLE_TICK_NS), spent_ns, now);
}

void stops_close_account(struct sampling *sampling, struct thread *thread)
{
	if (tracee_of(thread)->usual_ns)
		ledger_write_off(&sampling->ledger, thread);
}

void stops_notice_ends(struct sampling *sampling, int64_t now)
{
	EACH_THREAD (thread, sampling->target)
		if (thread_is_active(thread, now) && tracee_of(thread)->usual_ns &&
		    tgkill(thread->process->pid, thread->tid, 0) < 0 && errno == ESRCH)
			stops_close_account(sampling, thread);
}

void stops_finish(struct sampling *sampling)
{
	EACH_THREAD (thread, sampling->target) {
		struct coverage *coverage = &ledger_account(thread)->coverage;
		coverage->slack_ns = MIN(coverage->slack_ns, MILLISECOND);
	}
}
