#include "ptop/target/procfs.h"

#include "ptop/base/clock.h"
#include "ptop/base/file.h"
#include "ptop/base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Field numbers of proc_pid_stat(5). */
enum {
	STAT_PPID = 4,
	STAT_MINFLT = 10,
	STAT_CMINFLT,
	STAT_MAJFLT,
	STAT_CMAJFLT,
	STAT_UTIME,
	STAT_STIME,
	STAT_CUTIME,
	STAT_CSTIME,
	STAT_THREADS = 20,
	STAT_EXIT_SIGNAL = 38,
	STAT_PROCESSOR
};

bool procfs_stat(pid_t pid, pid_t tid, struct task_stat *stat)
{
	char line[1024];
	if (!(tid ? file_read_line(line, sizeof line, "/proc/%d/task/%d/stat", pid, tid)
	          : file_read_line(line, sizeof line, "/proc/%d/stat", pid)))
		return false;

	char *name = strchr(line, '('), *rest = strrchr(line, ')');
	if (!name || !rest || strlen(rest) < 3)
		return false;
	*stat = (struct task_stat){.state = rest[2]};
	snprintf(stat->name, sizeof stat->name, "%.*s", (int)(rest - name - 1), name + 1);

	int64_t fields[STAT_PROCESSOR + 1];
	rest += 3;
	for (int field = STAT_PPID; field <= STAT_PROCESSOR; field++)
		fields[field] = strtoll(rest, &rest, 10);

	int64_t tick_ns = SECOND / sysconf(_SC_CLK_TCK);
	stat->parent = (pid_t)fields[STAT_PPID];
	stat->thread_count = (uint32_t)fields[STAT_THREADS];
	stat->exit_signal = (int)fields[STAT_EXIT_SIGNAL];
	stat->cpu = (int)fields[STAT_PROCESSOR];
	stat->faults = (uint64_t)fields[STAT_MINFLT];
	stat->major_faults = (uint64_t)fields[STAT_MAJFLT];
	stat->reaped_faults = (uint64_t)fields[STAT_CMINFLT];
	stat->reaped_major_faults = (uint64_t)fields[STAT_CMAJFLT];
	stat->user_ns = fields[STAT_UTIME] * tick_ns;
	stat->kernel_ns = fields[STAT_STIME] * tick_ns;
	stat->reaped_ns = (fields[STAT_CUTIME] + fields[STAT_CSTIME]) * tick_ns;
	return true;
}

bool procfs_has_ended(pid_t tid)
{
	struct task_stat stat;
	return !procfs_stat(tid, tid, &stat) || stat.state == 'Z' || stat.state == 'X';
}

int procfs_open_times(pid_t pid, pid_t tid)
{
	AUTO_FREE char *path = string_format("/proc/%d/task/%d/schedstat", pid, tid);
	return open(path, O_RDONLY | O_CLOEXEC);
}

bool procfs_read_times(int descriptor, struct task_times *times)
{
	char line[96] = "", *rest = line;
	if (descriptor < 0 || pread(descriptor, line, sizeof line - 1, 0) <= 0)
		return false;
	times->cpu_ns = strtoll(rest, &rest, 10);
	times->queued_ns = strtoll(rest, &rest, 10);
	times->runs = strtoull(rest, &rest, 10);
	return times->runs;
}

bool procfs_times(pid_t pid, pid_t tid, struct task_times *times)
{
	AUTO_CLOSE int descriptor = procfs_open_times(pid, tid);
	if (procfs_read_times(descriptor, times))
		return true;

	/* Some kernels lack schedstat or fill it with zeroes. */
	struct task_stat stat;
	if (!procfs_stat(pid, tid, &stat))
		return false;
	*times = (struct task_times){.cpu_ns = stat.user_ns + stat.kernel_ns};
	return true;
}

bool procfs_call(pid_t pid, pid_t tid, struct task_call *call)
{
	char line[256], *rest = line;
	*call = (struct task_call){.number = CALL_NONE};
	if (!file_read_line(line, sizeof line, "/proc/%d/task/%d/syscall", pid, tid)) {
		struct task_stat stat = {0};
		bool exists = procfs_stat(pid, tid, &stat);
		call->running = stat.state == 'R';
		return exists;
	}

	call->running = line[0] == 'r';
	if (call->running)
		return true;
	call->number = strtoll(rest, &rest, 10);
	for (size_t i = 0; call->number >= 0 && i < LENGTH(call->arguments); i++)
		call->arguments[i] = strtoull(rest, &rest, 16);
	call->sp = strtoull(rest, &rest, 16);
	call->pc = strtoull(rest, &rest, 16);
	return true;
}

bool task_stat_is_of_ended_process(const struct task_stat *stat)
{
	return stat->state == 'Z' && stat->thread_count <= 1;
}

char *procfs_status(pid_t tid)
{
	return file_read_text("/proc/%d/status", tid);
}

const char *procfs_field(const char *text, const char *key)
{
	size_t length = strlen(key);
	for (const char *at = text; at && (at = strstr(at, key)); at += length)
		if ((at == text || at[-1] == '\n') && at[length] == ':')
			return at + length + 1;
	return "";
}

uint64_t procfs_number(const char *text, const char *key, int base)
{
	return strtoull(procfs_field(text, key), NULL, base);
}

bool procfs_lists_signal(const char *status, const char *key, int signal)
{
	return procfs_number(status, key, 16) >> (signal - 1) & 1;
}

unsigned long procfs_column(const char *line, unsigned wanted, unsigned *count)
{
	unsigned long value = 0;
	char *end;
	for (*count = 0; *count <= wanted && isdigit(line[strspn(line, " \t")]);
	     line = end, ++*count)
		value = strtoul(line, &end, 10);
	return value;
}

pid_t procfs_inner_id(pid_t tid)
{
	AUTO_FREE char *status = procfs_status(tid);
	unsigned count;
	pid_t inner = (pid_t)procfs_column(procfs_field(status, "NSpid"), UINT_MAX - 1, &count);
	return count ? inner : tid;
}

static void list_directory(const char *path, struct pid_list *list)
{
	DIR *directory = opendir(path);
	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		if (pid > 0)
			ARRAY_PUSH(list->pids, pid);
	}
	closedir(directory);
}

void procfs_list_processes(struct pid_list *list)
{
	list_directory("/proc", list);
}

void procfs_list_threads(pid_t pid, struct pid_list *list)
{
	AUTO_FREE char *path = string_format("/proc/%d/task", pid);
	list_directory(path, list);
}

static void search_for_children(pid_t pid, struct pid_list *list)
{
	struct pid_list all = {0};
	struct task_stat stat;
	procfs_list_processes(&all);
	ARRAY_EACH (other, all.pids)
		if (procfs_stat(*other, 0, &stat) && stat.parent == pid)
			ARRAY_PUSH(list->pids, *other);
	ARRAY_FREE(all.pids);
}

void procfs_list_children(pid_t pid, const struct pid_list *threads, struct pid_list *list)
{
	if (access("/proc/thread-self/children", F_OK) < 0) {
		search_for_children(pid, list);
		return;
	}
	ARRAY_EACH (tid, threads->pids) {
		AUTO_FREE char *text = file_read_text("/proc/%d/task/%d/children", pid, *tid);
		char *rest = text;
		for (pid_t child; text && (child = (pid_t)strtol(rest, &rest, 10)) > 0;)
			ARRAY_PUSH(list->pids, child);
	}
}

char *procfs_command(pid_t pid)
{
	AUTO_FREE char *path = string_format("/proc/%d/cmdline", pid);
	AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	size_t size = 0;
	AUTO_FREE char *text = file_read_all(descriptor, 16 * MIB, &size);
	struct task_stat stat;
	if (!text || !size)
		return string_copy(procfs_stat(pid, 0, &stat) ? stat.name : "");

	ARRAY(char *) words = {0};
	for (char *word = text; word < text + size; word += strlen(word) + 1)
		if (*word)
			ARRAY_PUSH(words, word);
	ARRAY_PUSH(words, NULL);
	char *command = text_join_command(words.items);
	ARRAY_FREE(words);
	return command;
}

long procfs_setting(const char *name, long missing)
{
	char line[32];
	return file_read_line(line, sizeof line, "/proc/sys/kernel/%s", name)
	               ? strtol(line, NULL, 10)
	               : missing;
}
