#include "ptop/target/scan.h"

#include "ptop/base/clock.h"
#include "ptop/base/file.h"

#include <errno.h>
#include <unistd.h>
#include <utlist.h>

#define ACTIVE_NS (SECOND / 4)
#define RESCAN_NS SECOND
#define GLANCE_NS (8 * MILLISECOND)
#define CROWD 64
#define REST_PER_WORK 100 /* so that a sweep or a scan takes 1% of a core at most */

static void add_children(struct target *target, pid_t parent, const struct pid_list *threads)
{
	struct pid_list children = {0};
	procfs_list_children(parent, threads, &children);
	ARRAY_EACH (child, children.pids)
		if (*child != target->own_pid)
			target_add_process(target, *child, NULL)->parent = parent;
	ARRAY_FREE(children.pids);
}

/* Far cheaper than a miss in /proc, and a fork storm leaves thousands to ask about. */
static bool is_gone(pid_t pid)
{
	return getpgid(pid) < 0 && errno == ESRCH;
}

static int compare_pids(const void *left, const void *right)
{
	return COMPARE(*(const pid_t *)left, *(const pid_t *)right);
}

static void scan_thread(struct target *target, struct process *process, pid_t tid, int64_t now)
{
	struct thread *thread = target_thread(target, tid);
	struct task_stat stat;
	if ((thread && tid != process->pid && !thread_is_active(thread, now)) ||
	    !procfs_stat(process->pid, tid, &stat))
		return;
	thread = target_add_thread(target, process, tid, stat.name);
	thread_rename(thread, stat.name);
	thread->ended = stat.state == 'Z' || stat.state == 'X';
}

/* A thread has to run to start a child. The first thread takes over those of threads that end. */
static void keep_possible_parents(const struct target *target, const struct process *process,
                                  struct pid_list *list)
{
	uint32_t kept = 0;
	pid_t first = process_live_tid(process);
	ARRAY_EACH (tid, list->pids) {
		const struct thread *thread = target_thread(target, *tid);
		if (*tid == first || (thread && thread->active_at_ns >= target->scanned_at_ns))
			list->pids.items[kept++] = *tid;
	}
	list->pids.count = kept;
}

static void scan_process(struct target *target, struct process *process, int64_t now)
{
	struct thread *thread, *next;
	if (is_gone(process->pid)) {
		DL_FOREACH_SAFE (process->threads, thread, next)
			target_end_thread(target, thread);
		return;
	}

	struct pid_list listed = {0};
	procfs_list_threads(process->pid, &listed);
	ARRAY_SORT(listed.pids, compare_pids);
	ARRAY_EACH (tid, listed.pids)
		if (!target->only_tid || *tid == target->only_tid)
			scan_thread(target, process, *tid, now);

	/* A listing can skip a live thread while another ends, so absence is checked. */
	DL_FOREACH_SAFE (process->threads, thread, next)
		if ((!listed.pids.count ||
		     !bsearch(&thread->tid, listed.pids.items, listed.pids.count, sizeof(pid_t),
		              compare_pids)) &&
		    !thread_read_times(thread, now))
			target_end_thread(target, thread);

	if (listed.pids.count > CROWD)
		keep_possible_parents(target, process, &listed);
	if (!target->only_tid)
		add_children(target, process->pid, &listed);
	ARRAY_FREE(listed.pids);
}

void target_scan(struct target *target)
{
	int64_t start_ns = now_ns(), start_cpu_ns = own_cpu_ns();
	if (target->keeper)
		add_children(target, target->keeper, &(struct pid_list){{&target->keeper, 1, 1}});
	for (struct process *process = target->processes; process; process = process->hh.next)
		scan_process(target, process, start_ns);
	target->scanned_at_ns = start_ns;
	target->next_scan_ns = start_ns + REST_PER_WORK * (own_cpu_ns() - start_cpu_ns);
}

void target_scan_if_due(struct target *target, int64_t now)
{
	if (now < MIN(target->next_scan_ns, target->scanned_at_ns + 5 * RESCAN_NS))
		return;

	/* The machine's newest pid. A task shows in /proc a little later, so look twice. */
	char line[128];
	const char *field =
	        file_read_line(line, sizeof line, "/proc/loadavg") ? strrchr(line, ' ') : NULL;
	long last_pid = field ? strtol(field, NULL, 10) : 0;
	if (last_pid != target->last_pids[1] || now - target->scanned_at_ns > RESCAN_NS)
		target_scan(target);
	target->last_pids[1] = target->last_pids[0];
	target->last_pids[0] = last_pid;
	target->next_scan_ns = MAX(target->next_scan_ns, now + GLANCE_NS);
}

bool thread_is_active(const struct thread *thread, int64_t now)
{
	return now - thread->active_at_ns < ACTIVE_NS;
}

void thread_note_times(struct thread *thread, const struct task_times *times, int64_t now)
{
	int64_t used_ns = times->cpu_ns - thread->times.cpu_ns;
	thread->times = *times;
	if (!used_ns)
		return;
	if (!thread_is_active(thread, now))
		thread->woke_at_ns = now;
	thread->active_at_ns = now;
	if (now - thread->woke_at_ns < ACTIVE_NS)
		thread->process->waking_ns += MAX(used_ns, 0);
}

bool thread_read_times(struct thread *thread, int64_t now)
{
	struct task_times times;
	if (!procfs_times(thread->process->pid, thread->tid, &times))
		return false;
	thread_note_times(thread, &times, now);
	return true;
}

uint64_t thread_count_sleeps(const struct thread *thread)
{
	AUTO_FREE char *status =
	        file_read_text("/proc/%d/task/%d/status", thread->process->pid, thread->tid);
	uint64_t switches = procfs_number(status, "voluntary_ctxt_switches", 10);
	return switches - MIN(switches, thread->stops_taken);
}

static void read_threads(struct target *target, struct process *process, int64_t now, bool active)
{
	struct thread *thread, *next;
	DL_FOREACH_SAFE (process->threads, thread, next)
		if (thread_is_active(thread, now) == active && !thread_read_times(thread, now))
			target_end_thread(target, thread);
}

static int64_t sum_threads_ns(const struct process *process)
{
	const struct thread *thread;
	int64_t sum_ns = 0;
	DL_FOREACH (process->threads, thread)
		sum_ns += thread->times.cpu_ns;
	return sum_ns;
}

static int64_t read_process_clock(const struct target *target, const struct process *process)
{
	struct task_times times;
	if (target->only_tid)
		return procfs_times(process->pid, target->only_tid, &times) ? times.cpu_ns : -1;

	clockid_t clock;
	struct task_stat stat;
	int error = clock_getcpuclockid(process->pid, &clock);
	if (error == ESRCH && is_gone(process->pid))
		return -1;
	int64_t cpu_ns = error ? -1 : clock_read_ns(clock);
	if (cpu_ns < 0 && procfs_stat(process->pid, 0, &stat))
		return stat.user_ns + stat.kernel_ns;
	return cpu_ns;
}

bool process_read_clock(const struct target *target, struct process *process)
{
	int64_t cpu_ns = read_process_clock(target, process);
	if (cpu_ns >= 0)
		process->cpu_ns = cpu_ns;
	return cpu_ns >= 0;
}

static void sweep(struct target *target, struct process *process, int64_t now)
{
	int64_t start_cpu_ns = own_cpu_ns();
	read_threads(target, process, now, false);
	process->unswept_ns = 0;
	process->ended_threads_ns = process->cpu_ns - sum_threads_ns(process);
	process->next_sweep_ns = now + REST_PER_WORK * (own_cpu_ns() - start_cpu_ns);
}

/* While the active threads explain the clock, the idle ones cannot have run. */
void process_sweep_if_due(struct target *target, struct process *process, int64_t now)
{
	process->unswept_ns =
	        MAX(process->cpu_ns - sum_threads_ns(process) - process->ended_threads_ns, 0);
	if (process->unswept_ns && now >= process->next_sweep_ns)
		sweep(target, process, now);
}

bool process_read_times(struct target *target, struct process *process, bool thorough)
{
	if (!process_read_clock(target, process))
		return false;
	int64_t now = now_ns();
	read_threads(target, process, now, true);
	if (thorough)
		sweep(target, process, now);
	else
		process_sweep_if_due(target, process, now);
	return true;
}
