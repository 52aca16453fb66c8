#include "ptop/target/candidates.h"

#include "ptop/base/clock.h"
#include "ptop/target/procfs.h"

#include <sys/stat.h>
#include <unistd.h>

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
