#include "ptop/target/attach.h"

#include "ptop/base/text.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool find_owner(pid_t id, const char *noun, pid_t *owner, struct failure *why)
{
	AUTO_FREE char *status = id > 0 ? procfs_status(id) : NULL;
	*owner = (pid_t)procfs_number(status, "Tgid", 10);
	if (!*owner) {
		fail(why, 0, "there is no %s %d", noun, id);
		return suggest(why,
		               "check the number with ps, or run ptop alone to pick from a list");
	}
	if (*owner == getpid())
		return fail(why, 0, "process %d is this ptop", id);

	struct task_stat stat;
	if (procfs_stat(*owner, 0, &stat) && task_stat_is_of_ended_process(&stat)) {
		fail(why, 0, "process %d has already ended", id);
		return suggest(why, "let ptop start the program: ptop -- COMMAND");
	}
	return true;
}

static bool add_numbered(const char *text, struct pid_list *found, struct failure *why)
{
	AUTO_FREE char *list = string_copy(text);
	for (char *rest = list, *word; (word = strsep(&rest, ","));) {
		long number = strtol(word, NULL, 10);
		pid_t pid = (pid_t)MIN(number, INT32_MAX), owner;
		if (!find_owner(pid, "process", &owner, why))
			return false;
		if (owner != pid) {
			fail(why, 0, "%d is a thread of process %d", pid, owner);
			return suggest(why, "use -t %d for that thread, or -p %d for them all", pid,
			               owner);
		}
		ARRAY_PUSH(found->pids, pid);
	}
	return true;
}

static bool add_named(const char *name, struct pid_list *found, struct failure *why)
{
	struct pid_list all = {0};
	char listed[256] = "";
	procfs_list_processes(&all);
	ARRAY_EACH (pid, all.pids) {
		struct task_stat stat;
		if (*pid == getpid() || !procfs_stat(*pid, 0, &stat) ||
		    task_stat_is_of_ended_process(&stat) ||
		    strncmp(stat.name, name, TASK_NAME_SIZE - 1) != 0)
			continue;
		text_append(listed, sizeof listed, "%s%d", found->pids.count ? "," : "", *pid);
		ARRAY_PUSH(found->pids, *pid);
	}
	ARRAY_FREE(all.pids);
	if (found->pids.count == 1)
		return true;
	if (found->pids.count == 0) {
		fail(why, 0, "no process is named %s", name);
		return suggest(why,
		               "check the name with ps, or run ptop alone to pick from a list");
	}
	fail(why, 0, "%u processes are named %s", found->pids.count, name);
	return suggest(why, "give one pid, or all of them: -p %s", listed);
}

bool attach_find_processes(const char *text, struct pid_list *found, struct failure *why)
{
	return text[strspn(text, "0123456789,")] ? add_named(text, found, why)
	                                         : add_numbered(text, found, why);
}

bool attach_find_thread(pid_t tid, struct pid_list *found, struct failure *why)
{
	return find_owner(tid, "thread", ARRAY_PUSH(found->pids, 0), why);
}
