/* Probes where perf_event is refused: the debug registers of followed threads. */
#include "ptop/base/clock.h"
#include "ptop/base/file.h"
#include "ptop/sample/caution.h"
#include "ptop/sample/debug_registers.h"
#include "ptop/sample/follow.h"
#include "ptop/sample/probe.h"
#include "ptop/sample/refusal.h"
#include "ptop/sample/trace_wait.h"
#include "ptop/sample/tracer.h"

#include <errno.h>
#include <signal.h>
#include <utlist.h>

/* The kernel forces a hit's SIGTRAP on a thread that blocks or ignores it, by restoring the default
 * action, which is to die. */
static bool would_lose_trap_action(const struct thread *thread)
{
	AUTO_FREE char *status = procfs_status(thread->tid);
	uint64_t caught = procfs_number(status, "SigCgt", 16);
	uint64_t blocked = procfs_number(status, "SigBlk", 16);
	return ((caught & blocked) | procfs_number(status, "SigIgn", 16)) >> (SIGTRAP - 1) & 1;
}

/* Each thread takes its registers at its next stop, which comes before its next instruction. */
static bool arm(struct sampling *sampling, struct placement *placement, struct process *process,
                struct failure *why)
{
	if (caution_checks_leaks(process)) {
		fail(why, 0, "a sanitizer build fails its leak check while it is traced");
		return suggest(why, "allow perf_event");
	}

	struct thread *thread;
	DL_FOREACH (process->threads, thread) {
		if (!would_lose_trap_action(thread))
			continue;
		fail(why, 0, "a debug register would cancel the program's handling of SIGTRAP");
		return suggest(why, "allow perf_event");
	}

	placement->armed = true;
	uint32_t reached = 0;
	int64_t now = now_ns();
	DL_FOREACH (process->threads, thread) {
		if (thread->ended)
			continue;
		if (follow_is_up_to_date(sampling, thread) ||
		    (!tracee_of(thread)->seized && trace_holds(thread->tid)) ||
		    tracer_awaits_stop(thread) ||
		    (!caution_fears_stop(thread, now) &&
		     tracer_interrupt(sampling->tracer, thread, now)))
			reached++;
		else
			placement->probe->has_gaps |= !procfs_has_ended(thread->tid);
	}
	if (reached || !placement->probe->has_gaps)
		return true;
	fail(why, errno == EPERM ? EPERM : 0,
	     "its threads cannot be stopped safely to set debug registers");
	suggest(why, "allow perf_event");
	return refusal_explain_ptrace(why, process_live_tid(process));
}

static void read_hits(struct placement *placement, struct observation *sum)
{
	observation_add(sum, placement->told);
	placement->told = (struct observation){0};
}

/* A thread gives its registers up at its next hit. One that makes none is spared a stop. */
static void disarm(struct placement *placement)
{
	(void)placement;
}

const struct mechanism tracer_mechanism = {
        .uses_registers = true,
        .calibrate = debug_registers_calibrate,
        .arm = arm,
        .read = read_hits,
        .disarm = disarm,
};
