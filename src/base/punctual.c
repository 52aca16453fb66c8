#include "ptop/base/punctual.h"

#include "ptop/base/clock.h"
#include "ptop/base/seccomp.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORTEST_SLICE_NS (100 * MICROSECOND)

/* The first version of struct sched_attr, whose header clashes with those of glibc before 2.41. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime_ns, deadline_ns, period_ns;
};

/* Since Linux 6.12, a waking thread need not wait for the end of a longer slice than its own. */
static void shorten_slice(void)
{
	struct scheduling own = {0};
	if (!seccomp_allows(SYS_sched_getattr) || !seccomp_allows(SYS_sched_setattr) ||
	    syscall(SYS_sched_getattr, 0, &own, sizeof own, 0) < 0 || own.policy != SCHED_OTHER)
		return;
	own.runtime_ns = SHORTEST_SLICE_NS;
	syscall(SYS_sched_setattr, 0, &own, 0);
}

void punctual_begin(void)
{
	prctl(PR_SET_TIMERSLACK, 1); /* or ticks would ride on the target's own timers */
	shorten_slice();
}
