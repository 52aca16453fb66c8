/* Reads what the kernel has charged to the target, its ended processes included. */
#include "ptop/base/clock.h"
#include "ptop/sample/ledger_books.h"
#include "ptop/target/scan.h"

#include <signal.h>

static int64_t count_faults(const struct ledger *ledger, struct process *process,
                            struct task_stat stat)
{
	pid_t only_tid = ledger->target->only_tid;
	if (only_tid && !procfs_stat(process->pid, only_tid, &stat))
		return ledger_process_account(process)->faults;
	uint64_t minor = stat.faults + (only_tid ? 0 : stat.reaped_faults);
	uint64_t major = stat.major_faults + (only_tid ? 0 : stat.reaped_major_faults);
	return (int64_t)(minor * ledger->event.minor_faults + major * ledger->event.major_faults);
}

static bool read_process(struct ledger *ledger, struct process *process, bool thorough)
{
	struct process_account *account = ledger_process_account(process);
	struct task_stat stat;
	if (!process_read_times(ledger->target, process, thorough) ||
	    !procfs_stat(process->pid, 0, &stat))
		return false;
	process->parent = stat.parent;
	account->total_ns = process->cpu_ns + (ledger->target->only_tid ? 0 : stat.reaped_ns);
	ledger->user_ns += stat.user_ns - account->user_ns;
	account->user_ns = stat.user_ns;
	if (!event_is_time(&ledger->event))
		account->faults = count_faults(ledger, process, stat);
	return true;
}

int64_t ledger_sum_faults(const struct ledger *ledger)
{
	int64_t faults = ledger->events.retired_faults;
	EACH_PROCESS (process, ledger->target)
		faults += ledger_process_account(process)->faults;
	return faults;
}

static void open_events(struct ledger *ledger)
{
	struct event_account *events = &ledger->events;
	events->counted = events->accounted;
	events->counted_base = -events->counted; /* the counter is as new as the samples */
	events->faults = events->accounted + events->in_kernel_row;
	events->faults_base = ledger_sum_faults(ledger) - events->faults;
}

void ledger_open(struct ledger *ledger)
{
	int64_t total_ns = 0;
	EACH_PROCESS (process, ledger->target) {
		read_process(ledger, process, true);
		struct process_account *account = ledger_process_account(process);
		account->base_ns = account->total_ns - account->accounted_ns;
		account->own_base_ns = process->cpu_ns - account->accounted_ns;
		total_ns += account->total_ns;
	}
	EACH_THREAD (thread, ledger->target)
		ledger_forgive(thread);
	ledger->settled_ns = now_ns();
	ledger->births_at_open = ledger->target->births;
	ledger->charged_ns = ledger->accounted_ns;
	ledger->base_ns = total_ns + ledger->retired_ns - ledger->charged_ns;
	open_events(ledger);
}

/* What one reading of the clocks has learnt, so that a fork storm costs a step for each death. */
struct deaths {
	struct interner gone;
	ARRAY(pid_t) parents_of_gone;
	struct interner parents;
	ARRAY(bool) parents_wait;
};

/* A child's time moves into its parent's figures when the parent waits for it. */
static bool is_inherited(const struct ledger *ledger, struct deaths *deaths, pid_t parent)
{
	if (!target_process(ledger->target, parent))
		return false;
	uint32_t index = interner_add(&deaths->parents, (uint32_t)parent);
	if (index == deaths->parents_wait.count) {
		AUTO_FREE char *status = procfs_status(parent);
		ARRAY_PUSH(deaths->parents_wait, !procfs_lists_signal(status, "SigIgn", SIGCHLD));
	}
	return deaths->parents_wait.items[index];
}

/* If its parent is gone too, its time went the same way. Parents are read before their children. */
static void retire(struct ledger *ledger, struct deaths *deaths, struct process *process)
{
	const struct process_account *account = ledger_process_account(process);
	uint32_t index = interner_find(&deaths->gone, (uint32_t)process->parent);
	pid_t parent = index < deaths->parents_of_gone.count ? deaths->parents_of_gone.items[index]
	                                                     : process->parent;
	*ARRAY_SLOT(deaths->parents_of_gone, interner_add(&deaths->gone, (uint32_t)process->pid)) =
	        parent;
	if (!is_inherited(ledger, deaths, parent)) {
		ledger->events.retired_faults += account->faults;
		ledger->retired_ns +=
		        MAX(account->total_ns, account->base_ns + account->accounted_ns);
	}
	target_remove_process(ledger->target, process);
}

void ledger_read_clocks(struct ledger *ledger, bool thorough)
{
	struct deaths deaths = {0};
	int64_t total_ns = 0;
	EACH_PROCESS (process, ledger->target) {
		const struct process_account *account = ledger_process_account(process);
		if (process == ledger->target->processes && process->name[0])
			ledger->first = thread_label_of(process, NULL);
		if (read_process(ledger, process, thorough))
			total_ns += account->total_ns;
		else
			retire(ledger, &deaths, process);
	}
	interner_deinit(&deaths.gone);
	interner_deinit(&deaths.parents);
	ARRAY_FREE(deaths.parents_of_gone);
	ARRAY_FREE(deaths.parents_wait);
	ledger->charged_ns = total_ns + ledger->retired_ns - ledger->base_ns;
}
