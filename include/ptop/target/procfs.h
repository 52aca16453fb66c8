/* What /proc says about a task. Each reader returns false when the task is gone. */
#pragma once

#include "ptop/base/memory.h"
#include "ptop/profile/sample.h"

struct task_stat {
	char name[TASK_NAME_SIZE];
	char state;
	pid_t parent;
	uint32_t thread_count;
	int exit_signal;
	int cpu;                       /* that it last ran on */
	uint64_t faults, major_faults; /* the first are the minor ones */
	uint64_t reaped_faults, reaped_major_faults;
	int64_t user_ns, kernel_ns;
	int64_t reaped_ns; /* CPU time of the children that it has waited for */
};

/* With tid 0, the figures are those of the whole process. */
bool procfs_stat(pid_t pid, pid_t tid, struct task_stat *stat);

/* Whether the task is a zombie, or gone. */
bool procfs_has_ended(pid_t tid);
/* A leader that ends before its threads is a zombie too, but its process lives. */
bool task_stat_is_of_ended_process(const struct task_stat *stat);

struct task_times {
	int64_t cpu_ns;    /* at most a clock tick old */
	int64_t queued_ns; /* runnable, waiting for a CPU */
	uint64_t runs;     /* how often it has been put on a CPU */
};

bool procfs_times(pid_t pid, pid_t tid, struct task_times *times);
/* The same in two steps, for frequent use. They also fail on a kernel without schedstat. */
int procfs_open_times(pid_t pid, pid_t tid); /* or -1 */
bool procfs_read_times(int descriptor, struct task_times *times);

#define CALL_NONE (-1) /* asleep outside any system call */

struct task_call {
	bool running;
	int64_t number;
	uint64_t arguments[6];
	uint64_t sp, pc; /* 0 when ptop may not see them */
};

bool procfs_call(pid_t pid, pid_t tid, struct task_call *call);

char *procfs_status(pid_t tid); /* to be freed; NULL when the task is gone */
/* The text after "KEY:" in a file such as status or io, or "". Accepts NULL text. */
const char *procfs_field(const char *text, const char *key);
uint64_t procfs_number(const char *text, const char *key, int base);
bool procfs_lists_signal(const char *status, const char *key, int signal);

/* The number in a column of a line of numbers, or the last one; *count says how many were read. */
unsigned long procfs_column(const char *line, unsigned wanted, unsigned *count);
pid_t procfs_inner_id(pid_t tid); /* the task's number in its own PID namespace */

struct pid_list {
	ARRAY(pid_t) pids;
};

/* Each appends to the list. */
void procfs_list_processes(struct pid_list *list);
void procfs_list_threads(pid_t pid, struct pid_list *list);
void procfs_list_children(pid_t pid, const struct pid_list *threads, struct pid_list *list);

char *procfs_command(pid_t pid);                     /* quoted for a shell; to be freed */
long procfs_setting(const char *name, long missing); /* a number under /proc/sys/kernel */
