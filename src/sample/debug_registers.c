#include "ptop/sample/debug_registers.h"

#include "ptop/base/clock.h"
#include "ptop/base/seccomp.h"
#include "ptop/sample/mechanism.h"
#include "ptop/sample/mend.h"
#include "ptop/sample/refusal.h"
#include "ptop/sample/trace_wait.h"
#include "ptop/sample/transfer.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CONTROL_REGISTER 7
#define PATIENCE_NS (10 * SECOND)   /* with a transfer that a stop would cut short */
#define TID_LIMIT (4 * 1024 * 1024) /* the kernel's PID_MAX_LIMIT */

#ifdef __x86_64__
#define FIRST_REGISTER offsetof(struct user, u_debugreg)
#else
#define FIRST_REGISTER 0
#endif

enum hazard {
	HAZARD_NONE,
	HAZARD_SET,
	HAZARD_PENDING, /* cleared, but a hit may not have been delivered */
	HAZARD_SPARED,  /* the rescue has seen it in a transfer */
	HAZARD_RESCUED,
};

/* By tid. The rescue may start at any moment, so it can rely on nothing that is allocated. */
static volatile uint8_t hazards[TID_LIMIT];
static volatile pid_t highest_tid;

bool debug_registers_exist(void)
{
	return FIRST_REGISTER != 0;
}

static bool write_register(pid_t tid, unsigned number, uint64_t value)
{
	return ptrace(PTRACE_POKEUSER, tid, FIRST_REGISTER + number * sizeof(long), value) == 0;
}

bool debug_registers_set(pid_t tid, const uint64_t *runtime_addrs, unsigned count)
{
	highest_tid = MAX(highest_tid, tid);
	hazards[tid] = HAZARD_SET;
	uint64_t control = 0;
	bool written = true;
	for (unsigned i = 0; i < count; i++) {
		written = written && write_register(tid, i, runtime_addrs[i]);
		control |= UINT64_C(1) << 2 * i; /* enabled, on execution */
	}
	control = written ? control : 0;
	written &= write_register(tid, CONTROL_REGISTER, control);
	if (!control)
		hazards[tid] = HAZARD_PENDING;
	return written;
}

static bool is_hit(const siginfo_t *info)
{
	return info->si_signo == SIGTRAP && info->si_code == TRAP_HWBKPT;
}

bool debug_registers_caused_stop(pid_t tid)
{
	siginfo_t info;
	return ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) == 0 && is_hit(&info);
}

/* A stop that ptop asks for overtakes a hit that has just been made. */
static bool has_pending_hit(pid_t tid)
{
	siginfo_t info;
	for (struct __ptrace_peeksiginfo_args range = {.nr = 1};
	     ptrace(PTRACE_PEEKSIGINFO, tid, &range, &info) == 1; range.off++)
		if (is_hit(&info))
			return true;
	return false;
}

bool debug_registers_are_clear(pid_t tid)
{
	if (hazards[tid] == HAZARD_PENDING && !has_pending_hit(tid))
		hazards[tid] = HAZARD_NONE;
	return hazards[tid] == HAZARD_NONE;
}

void debug_registers_forget(pid_t tid)
{
	if (hazards[tid])
		hazards[tid] = HAZARD_NONE;
}

/* The signal to pass on from the stop that a thread is in. */
static long signal_in_delivery(pid_t tid)
{
	siginfo_t info;
	bool is_signal = ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) == 0 && !is_hit(&info) &&
	                 !trace_is_own_stop(&info);
	return is_signal ? info.si_signo : 0;
}

/* One that runs may only be between two sleeps of the same transfer. */
static bool is_in_transfer(pid_t tid)
{
	struct task_call call;
	if (procfs_call(tid, tid, &call) && !call.running)
		hazards[tid] = transfer_is_fragile(&call) ? HAZARD_SPARED : HAZARD_SET;
	return hazards[tid] == HAZARD_SPARED;
}

/* A leader that has ended is not reported while other threads run, but it has no memory. */
static bool may_yet_stop(pid_t tid, bool is_patient)
{
	siginfo_t info;
	struct iovec nowhere = {NULL, 1};
	return waitid(P_PID, (id_t)tid, &info, WEXITED | WSTOPPED | WNOHANG | __WALL) == 0 &&
	       ((is_patient && is_in_transfer(tid)) ||
	        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0) &&
	       (process_vm_readv(tid, &nowhere, 1, &nowhere, 1, 0) >= 0 || errno != ESRCH);
}

/* Returns whether the thread still has to be waited for. */
static bool rescue_thread(pid_t tid, bool is_patient)
{
	if (!write_register(tid, CONTROL_REGISTER, 0))
		return may_yet_stop(tid, is_patient);
	if (!has_pending_hit(tid))
		return false;
	ptrace(PTRACE_CONT, tid, NULL, signal_in_delivery(tid));
	return true;
}

static bool rescue_stopped_threads(bool is_patient)
{
	bool waits = false;
	for (pid_t tid = 1; tid <= highest_tid; tid++) {
		if (hazards[tid] == HAZARD_NONE || hazards[tid] == HAZARD_RESCUED)
			continue;
		if (rescue_thread(tid, is_patient))
			waits = true;
		else
			hazards[tid] = HAZARD_RESCUED;
	}
	return waits;
}

/* Mending allocates, and a thread of ptop may have died holding the lock; hence the alarm. */
static void release_rescued_threads(void)
{
	signal(SIGALRM, SIG_DFL);
	alarm(2);
	for (pid_t tid = 1; tid <= highest_tid; tid++) {
		struct stopped stopped;
		if (hazards[tid] != HAZARD_RESCUED)
			continue;
		hazards[tid] = HAZARD_NONE;
		long signal = signal_in_delivery(tid);
		if (!signal && stopped_read(tid, &stopped))
			mend_call(&stopped);
		ptrace(PTRACE_DETACH, tid, NULL, signal);
	}
	alarm(0);
}

void debug_registers_rescue(void)
{
	int64_t patient_until_ns = now_ns() + PATIENCE_NS;
	for (int64_t turn = 1; rescue_stopped_threads(now_ns() < patient_until_ns); turn++) {
		poll_until(NULL, 0, now_ns() + MILLISECOND);
		if (turn % 100 == 0) /* the late ones may be waiting for the others */
			release_rescued_threads();
	}
	release_rescued_threads();
}

static int64_t time_hits(pid_t child)
{
	struct trace_event event;
	uint64_t landmark = (uintptr_t)calibration_landmark;
	if (!trace_seize(child) || ptrace(PTRACE_INTERRUPT, child, NULL, NULL) < 0 ||
	    !trace_wait_for(child, &event) || !debug_registers_set(child, &landmark, 1))
		return 0;

	/* The median, since either process may be kept waiting for a CPU. */
	uint64_t times_ns[CALIBRATION_HITS / 4];
	for (size_t i = 0; i < LENGTH(times_ns); i++) {
		struct stopped stopped;
		int64_t start_ns = now_ns();
		if (ptrace(PTRACE_CONT, child, NULL, NULL) < 0 || !trace_wait_for(child, &event) ||
		    !stopped_read(child, &stopped) || !debug_registers_caused_stop(child))
			return 0;
		times_ns[i] = (uint64_t)(now_ns() - start_ns);
	}
	array_sort(times_ns, LENGTH(times_ns), sizeof *times_ns, compare_leading_key);
	return (int64_t)times_ns[LENGTH(times_ns) / 2];
}

int64_t debug_registers_calibrate(struct failure *why)
{
	if (!debug_registers_exist())
		return fail(why, 0, "ptop sets debug registers through ptrace on x86 only");
	if (!seccomp_allows(SYS_ptrace))
		return refusal_by_seccomp(why, "ptrace");

	pid_t child = fork();
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (int64_t end_ns = now_ns() + 10 * SECOND; now_ns() < end_ns;)
			calibration_run();
		_exit(0);
	}
	int64_t cost_ns = child > 0 ? time_hits(child) : 0;
	if (!cost_ns)
		fail(why, errno, "cannot set debug registers through ptrace");
	if (child > 0) {
		kill(child, SIGKILL);
		for (int status = 0; waitpid(child, &status, __WALL) > 0 && WIFSTOPPED(status);)
			continue;
		debug_registers_forget(child);
	}
	return cost_ns;
}
