#include "ptop/target/census.h"

#include "ptop/base/clock.h"
#include "ptop/base/interner.h"
#include "ptop/target/procfs.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void count_process(struct counts *counts, struct interner *threads, pid_t pid)
{
	struct pid_list listed = {0};
	struct task_stat leader, stat;
	if (procfs_stat(pid, pid, &leader))
		procfs_list_threads(pid, &listed);
	ARRAY_EACH (tid, listed.pids) {
		if (!procfs_stat(pid, *tid, &stat))
			continue;
		struct thread_label *label =
		        ARRAY_SLOT(counts->threads,
		                   interner_add(threads, key_pair((uint32_t)pid, (uint32_t)*tid)));
		*label = (struct thread_label){.pid = pid, .tid = *tid, .state = stat.state};
		memcpy(label->name, stat.name, sizeof label->name);
		memcpy(label->process_name, leader.name, sizeof label->process_name);
	}
	ARRAY_FREE(listed.pids);
}

void census_take(struct counts *counts, pid_t first_pid)
{
	struct interner threads = {0}, processes = {0};
	interner_add(&processes, (uint32_t)first_pid);
	ARRAY_EACH (thread, counts->threads) {
		uint32_t unique = (uint32_t)(thread - counts->threads.items);
		interner_add(&threads, key_pair((uint32_t)thread->pid,
		                                thread->pid ? (uint32_t)thread->tid : unique));
		interner_add(&processes, (uint32_t)thread->pid);
		thread->state = 'X';
	}

	struct pid_list alive = {0};
	procfs_list_processes(&alive);
	ARRAY_EACH (pid, alive.pids)
		if (interner_find(&processes, (uint32_t)*pid) != NONE)
			count_process(counts, &threads, *pid);
	ARRAY_FREE(alive.pids);
	interner_deinit(&threads);
	interner_deinit(&processes);
}

static int compare_pids(const void *left, const void *right)
{
	return COMPARE(((const struct candidate_process *)left)->pid,
	               ((const struct candidate_process *)right)->pid);
}

/* Reading the link takes the same permission as profiling does, and kernel threads have none. */
static bool describe(pid_t pid, struct candidate_process *process)
{
	AUTO_FREE char *folder = string_format("/proc/%d", pid);
	AUTO_FREE char *link = string_format("%s/exe", folder);
	struct task_stat task;
	struct stat status;
	clockid_t clock;
	char first_byte;
	if (pid == getpid() || readlink(link, &first_byte, 1) < 0 || stat(folder, &status) < 0 ||
	    !procfs_stat(pid, 0, &task) || clock_getcpuclockid(pid, &clock) != 0)
		return false;
	*process = (struct candidate_process){
	        pid, status.st_uid,      task.thread_count, clock_read_ns(clock),
	        0,   procfs_command(pid)};
	return true;
}

void candidates_refresh(struct candidates *candidates)
{
	struct candidates fresh = {.listed_at_ns = now_ns()};
	struct pid_list all = {0};
	procfs_list_processes(&all);
	ARRAY_EACH (pid, all.pids) {
		struct candidate_process process;
		if (!describe(*pid, &process))
			continue;
		const struct candidate_process *old =
		        !candidates->processes.count
		                ? NULL
		                : bsearch(&process, candidates->processes.items,
		                          candidates->processes.count, sizeof process,
		                          compare_pids);
		if (candidates->listed_at_ns)
			process.cpu_use = (double)(process.cpu_ns - (old ? old->cpu_ns : 0)) /
			                  (double)(fresh.listed_at_ns - candidates->listed_at_ns);
		ARRAY_PUSH(fresh.processes, process);
	}
	ARRAY_SORT(fresh.processes, compare_pids);
	ARRAY_FREE(all.pids);
	candidates_deinit(candidates);
	*candidates = fresh;
}

void candidates_deinit(struct candidates *candidates)
{
	ARRAY_EACH (process, candidates->processes)
		free(process->command);
	ARRAY_FREE(candidates->processes);
}
