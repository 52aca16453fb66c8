#include "ptop/target/census.h"

#include "ptop/base/interner.h"
#include "ptop/target/procfs.h"

#include <string.h>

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
