/* The two backends for where perf_event is refused. Both are the tracer, with or without timers. */
#include "ptop/base/clock.h"
#include "ptop/base/seccomp.h"
#include "ptop/sample/caution.h"
#include "ptop/sample/inject.h"
#include "ptop/sample/refusal.h"
#include "ptop/sample/stops.h"
#include "ptop/sample/tracer.h"
#include "ptop/target/scan.h"

#include <sys/syscall.h>
#include <sys/utsname.h>

#define DEFAULT_HZ 120 /* a stop costs the target several times what a perf interrupt does */

static bool open_ptrace(struct sampling *sampling, struct failure *why)
{
	if (!tracer_check_permission(sampling->target, why))
		return false;
	sampling->ledger.period_ns =
	        SECOND / (sampling->frequency_hz ? sampling->frequency_hz : DEFAULT_HZ);
	sampling->ledger.coverage =
	        (struct coverage){MARKER_NOT_SAMPLED, 2 * sampling->ledger.period_ns};
	sampling->tracer->stops_all = true;
	sampling->polls_maps = true;
	sampling->target->note_end = stops_close_account;
	sampling->target->end_context = sampling;
	return true;
}

static bool timers_spare_system_calls(void)
{
	struct utsname system;
	char *minor;
	uname(&system);
	long major = strtol(system.release, &minor, 10);
	return major > 5 || (major == 5 && strtol(minor + 1, NULL, 10) >= 10);
}

static bool may_use_timers(struct sampling *sampling, struct failure *why)
{
	if (inject_refusal) {
		fail(why, 0, "%s", inject_refusal);
		return suggest(why, "use --backend ptrace");
	}
	if (!timers_spare_system_calls())
		return fail(why, 0, "before Linux 5.10, CPU timers interrupt system calls");
	if (!seccomp_allows(SYS_timer_create))
		return refusal_by_seccomp(why, "timer_create");
	if (!seccomp_allows(SYS_timer_settime) || !seccomp_allows(SYS_timer_delete))
		return refusal_by_seccomp(why, "timer_settime or timer_delete");

	EACH_THREAD (thread, sampling->target)
		if (!thread->ended && (thread->process->awaits_exec ||
		                       caution_pick_timer_signal(sampling, thread, why)))
			return true;
	return suggest(why, "use --backend ptrace");
}

static bool open_timer(struct sampling *sampling, struct failure *why)
{
	if (!open_ptrace(sampling, why) || !may_use_timers(sampling, why))
		return false;
	sampling->tracer->uses_timers = true;
	return true;
}

static void collect_traced(struct sampling *sampling, int64_t now)
{
	struct process *first = sampling->target->processes;
	if (first && first->awaits_exec && sampling->released) {
		target_note_exec(first);
		target_scan(sampling->target);
	}
	if (now >= sampling->tracer->clock.next_ns)
		target_scan_if_due(sampling->target, now);
}

static void close_traced(struct sampling *sampling)
{
	sampling->polls_maps = false;
}

const struct backend timer_backend = {"timer", open_timer, collect_traced, close_traced};
const struct backend ptrace_backend = {"ptrace", open_ptrace, collect_traced, close_traced};
