#include "ptop/sample/tracer.h"

#include "ptop/base/clock.h"
#include "ptop/base/seccomp.h"
#include "ptop/base/thread.h"
#include "ptop/sample/caution.h"
#include "ptop/sample/debug_registers.h"
#include "ptop/sample/follow.h"
#include "ptop/sample/inject.h"
#include "ptop/sample/mend.h"
#include "ptop/sample/probe_set.h"
#include "ptop/sample/refusal.h"
#include "ptop/sample/stops.h"
#include "ptop/sample/timers.h"
#include "ptop/sample/trace_wait.h"
#include "ptop/sample/transfer.h"
#include "ptop/target/mappings.h"
#include "ptop/target/scan.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#define FIRST_REFUSAL_NS (4 * MILLISECOND)
#define REFUSAL_NS (SECOND / 2)
#define CLOSING_NS (2 * SECOND)
#define STOPS_IN_A_TURN 64 /* hits can come without end */

struct tracee *tracee_of(struct thread *thread)
{
	return ATTACHED(thread, SLOT_TRACER, struct tracee, NULL);
}

void tracer_open(struct sampling *sampling)
{
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sampling->tracer = NEW(struct tracer);
	sampling->tracer->descriptor = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
}

struct attempt {
	pid_t tid;
	int error;
};

static void try_seizing(void *context)
{
	struct attempt *attempt = context;
	attempt->error = trace_seize(attempt->tid) ? 0 : errno;
}

bool tracer_check_permission(const struct target *target, struct failure *why)
{
	if (!seccomp_allows(SYS_ptrace))
		return refusal_by_seccomp(why, "ptrace");
	if (!target->processes)
		return true;

	/* Detaching takes a stop, but a tracer that ends lets go without one. */
	struct attempt attempt = {.tid = process_live_tid(target->processes)};
	thread_run_to_end(try_seizing, &attempt);
	if (!attempt.error || attempt.error == ESRCH)
		return true;
	fail(why, attempt.error, "cannot trace process %d", attempt.tid);
	return refusal_explain_ptrace(why, attempt.tid);
}

/* An exec by an untraced thread does away with a traced leader, and nothing reports it. */
static void notice_silent_exec(struct thread *thread)
{
	struct tracee *tracee = tracee_of(thread);
	if (!tracee->seized || thread->tid != thread->process->pid || trace_holds(thread->tid))
		return;
	tracee->seized = tracee->interrupted = false;
	timers_forget(thread->process);
	target_note_exec(thread->process);
}

bool tracer_awaits_stop(struct thread *thread)
{
	notice_silent_exec(thread);
	return !thread->ended && tracee_of(thread)->interrupted;
}

bool tracer_interrupt(struct tracer *tracer, struct thread *thread, int64_t now)
{
	struct tracee *tracee = tracee_of(thread);
	if (!tracee->seized &&
	    (caution_may_trace_itself(thread) ||
	     !seizer_seize(&tracer->seizer, thread->process->pid, thread->tid))) {
		/* A leader is refused for a moment while another thread's exec replaces it. */
		tracee->refusal_ns = CLAMP(2 * tracee->refusal_ns, FIRST_REFUSAL_NS, REFUSAL_NS);
		tracee->refused_until_ns = now + tracee->refusal_ns;
		return false;
	}
	tracee->refusal_ns = 0;
	tracee->seized = true;
	tracee->interrupted = ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL) == 0;
	return tracee->interrupted;
}

static void resume(struct sampling *sampling, struct thread *thread, int signal)
{
	struct tracee *tracee = tracee_of(thread);
	tracee->interval_ns = 0;
	tracee->parked = tracee->interrupted = follow_keeps_waiting(sampling, thread);
	if (tracee->parked) {
		sampling->tracer->parked++;
		trace_consume_stop(thread->tid);
		return;
	}

	enum __ptrace_request if_kept = tracee->listens ? PTRACE_LISTEN : PTRACE_CONT;
	tracee->listens = false;
	tracee->seized = follow_adjust(sampling, thread) || tracee->timer_signal;
	thread->stops_taken++;
	ptrace(tracee->seized ? if_kept : PTRACE_DETACH, thread->tid, NULL, (long)signal);
}

int64_t tracer_retry_parked(struct sampling *sampling, int64_t now)
{
	if (!sampling->tracer->parked)
		return NEVER;
	sampling->tracer->parked = 0;
	EACH_THREAD (thread, sampling->target)
		if (tracee_of(thread)->parked)
			resume(sampling, thread, 0);
	return now + MILLISECOND;
}

/* Code goes only into a thread that could be given a timer. */
static bool may_place_code(const struct sampling *sampling, struct thread *thread)
{
	struct failure ignored;
	return (sampling->tracer->uses_timers || sampling->is_sheltered) &&
	       (tracee_of(thread)->timer_signal ||
	        caution_pick_timer_signal(sampling, thread, &ignored));
}

/* Puts right what the stop did to a system call. False when the thread was not really running. */
static bool mend(const struct sampling *sampling, struct thread *thread,
                 const struct stopped *stopped)
{
	enum mend_result result = mend_call(stopped);
	if (result == MEND_REPEATED)
		caution_note_repeat(thread);
	if (result == MEND_SHORTENED)
		caution_note_shortening(thread,
		                        may_place_code(sampling, thread) &&
		                                transfer_finish(thread, stopped),
		                        now_ns());
	if (result == MEND_FAILED)
		caution_note_harm(thread);
	return result != MEND_RESTARTED && result != MEND_FAILED;
}

static void finish_stop(struct sampling *sampling, struct thread *thread)
{
	if (timers_adjust(sampling, thread))
		resume(sampling, thread, 0);
}

static void handle_interrupt(struct sampling *sampling, struct thread *thread,
                             const struct stopped *stopped)
{
	if (mend(sampling, thread, stopped) && tracee_of(thread)->interval_ns)
		stops_take_sample(sampling, thread, stopped);
	tracee_of(thread)->interval_ns = 0;
	finish_stop(sampling, thread);
}

static bool ignores(const struct thread *thread, int signal)
{
	AUTO_FREE char *status = procfs_status(thread->tid);
	if (procfs_lists_signal(status, "SigCgt", signal))
		return false;
	return procfs_lists_signal(status, "SigIgn", signal) || signal == SIGCHLD ||
	       signal == SIGURG || signal == SIGWINCH || signal == SIGCONT;
}

static void handle_signal(struct sampling *sampling, struct thread *thread, int signal,
                          const struct stopped *stopped)
{
	int64_t weight_ns;
	if (follow_claim_signal(sampling, thread, signal, stopped)) {
		resume(sampling, thread, 0);
	} else if (timers_claim_signal(thread, signal, &weight_ns)) {
		mend(sampling, thread, stopped);
		timers_take_sample(sampling, thread, stopped, weight_ns);
		finish_stop(sampling, thread);
	} else if (ignores(thread, signal)) {
		/* Untraced, the thread would never have woken for it. More may follow, and each
		 * would start a timeout afresh, so its timer rests for a while. */
		mend(sampling, thread, stopped);
		if (signal != SIGPIPE)
			timers_rest(thread);
		finish_stop(sampling, thread);
	} else {
		resume(sampling, thread, signal);
	}
}

static bool gains_privilege(pid_t pid)
{
	AUTO_FREE char *program = string_format("/proc/%d/exe", pid);
	struct stat status;
	return geteuid() != 0 && stat(program, &status) == 0 &&
	       (status.st_mode & (S_ISUID | S_ISGID) ||
	        getxattr(program, "security.capability", NULL, 0) > 0);
}

static void handle_exec(struct sampling *sampling, struct thread *thread)
{
	struct process *process = thread->process;
	timers_forget(process);
	thread->ended = false;
	target_note_exec(process);

	/* A traced exec is denied its privilege, so the program does it again, untraced. */
	if (gains_privilege(process->pid) && trace_stop_again(thread->tid)) {
		mappings_read(sampling->target, process);
		inject_repeat_exec(thread);
		tracee_of(thread)->refused_until_ns = now_ns() + REFUSAL_NS;
		follow_let_go(process);
	}
	follow_note_exec(sampling, thread);
	resume(sampling, thread, 0);
}

/* Continuing would wake a stopped job; one that is detached, or listened to, stays stopped. */
static void handle_job_stop(struct sampling *sampling, struct thread *thread)
{
	tracee_of(thread)->wanted_period_ns = 0;
	if (timers_adjust(sampling, thread)) {
		tracee_of(thread)->timer_signal = 0;
		tracee_of(thread)->listens = true;
		resume(sampling, thread, 0);
	}
}

/* Until it is reaped, a thread's final clock can still be read. */
static void handle_end(struct sampling *sampling, struct thread *thread, pid_t tid)
{
	if (thread) {
		if (sampling->tracer->stops_all)
			thread_read_times(thread, now_ns());
		target_end_thread(sampling->target, thread);
	}
	debug_registers_forget(tid);
	trace_consume(tid);
}

static struct thread *find_thread(struct sampling *sampling, const struct trace_event *event)
{
	/* What the backend has yet to hear of tasks and mappings came before this stop. */
	if (sampling->is_sheltered && sampling->catch_up && !sampling->polls_maps) {
		probe_set_update_toll(sampling->probes);
		sampling->catch_up(sampling, now_ns());
	}
	struct thread *thread = target_thread(sampling->target, event->tid);
	if (event->kind == TRACE_ENDED || (thread && tracee_of(thread)->seized))
		return thread;
	return follow_adopt(sampling, event->tid);
}

static void handle_event(struct sampling *sampling, const struct trace_event *event)
{
	struct thread *thread = find_thread(sampling, event);
	struct stopped stopped;
	/* A thread whose exec changed its number refuses requests until the stop is consumed. */
	if (event->kind == TRACE_EXEC)
		trace_consume(event->tid);
	if (event->kind == TRACE_ENDED) {
		handle_end(sampling, thread, event->tid);
	} else if (!thread || !stopped_read(event->tid, &stopped)) {
		ptrace(PTRACE_DETACH, event->tid, NULL,
		       event->kind == TRACE_SIGNAL ? (long)event->signal : 0L);
	} else if (event->kind == TRACE_INTERRUPTED) {
		handle_interrupt(sampling, thread, &stopped);
	} else if (event->kind == TRACE_SIGNAL) {
		handle_signal(sampling, thread, event->signal, &stopped);
	} else if (event->kind == TRACE_EXEC) {
		handle_exec(sampling, thread);
	} else if (event->kind == TRACE_JOB_STOPPED) {
		handle_job_stop(sampling, thread);
	} else if (event->kind == TRACE_NEW_THREAD) {
		follow_note_threads(sampling, thread->process);
		resume(sampling, thread, 0);
	} else { /* a fork; or an injected call that came late, whose stub sees to the rest */
		resume(sampling, thread, 0);
	}
}

void tracer_handle_stops(struct sampling *sampling)
{
	struct signalfd_siginfo notice;
	if (read(sampling->tracer->descriptor, &notice, sizeof notice) < 0 && errno != EAGAIN)
		return;
	struct trace_event event;
	for (int turn = 0; turn < STOPS_IN_A_TURN; turn++) {
		if (!trace_poll(&event))
			return;
		handle_event(sampling, &event);
	}
	tgkill(getpid(), gettid(), SIGCHLD); /* to be called again */
}

static bool awaits_stops(struct target *target)
{
	EACH_THREAD (thread, target)
		if (tracer_awaits_stop(thread))
			return true;
	return false;
}

void tracer_close(struct sampling *sampling)
{
	struct tracer *tracer = sampling->tracer;
	tracer->stops_all = false;
	sampling->target->note_end = NULL;
	EACH_THREAD (thread, sampling->target)
		tracee_of(thread)->wanted_period_ns = 0;

	for (int64_t start_ns = now_ns(), now; (now = now_ns()) - start_ns < CLOSING_NS;) {
		tracer_handle_stops(sampling);
		tracer_retry_parked(sampling, now);
		bool has_registers = follow_prompt_clearing(sampling, now - start_ns);
		if (!timers_prompt_deletion(sampling, now - start_ns) && !has_registers &&
		    !awaits_stops(sampling->target))
			break;
		poll_until(&(struct pollfd){.fd = tracer->descriptor, .events = POLLIN}, 1,
		           now + 5 * MILLISECOND);
	}
	EACH_THREAD (thread, sampling->target)
		ledger_account(thread)->coverage = (struct coverage){0};
	target_clear_slot(sampling->target, SLOT_TRACER);
	target_clear_slot(sampling->target, SLOT_LOOKOUT);
	target_clear_slot(sampling->target, SLOT_FOLLOW);
	seizer_deinit(&tracer->seizer);
	close(tracer->descriptor);
	free(tracer);
	sampling->tracer = NULL;
}
