#include "ptop/sample/refusal.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

bool refusal_by_seccomp(struct failure *why, const char *system_call)
{
	fail(why, 0, "a seccomp filter blocks %s", system_call);
	return suggest(why, "allow that call in the container's or service's profile");
}

bool refusal_of_event(struct failure *why, const struct event *event, int error)
{
	if (error != ENOENT && error != ENODEV && error != EOPNOTSUPP && error != EINVAL)
		return fail(why, error, "perf_event_open");
	if (event->type == PERF_TYPE_SOFTWARE)
		return fail(why, 0, "this kernel cannot sample %s", event->name);
	fail(why, 0,
	     "this machine has no hardware counter that samples %s; most virtual machines have "
	     "none",
	     event->name);
	return suggest(why, "software events, such as page-faults, need none");
}

/* /proc gives the files of a process that forbids inspection to root. */
static bool blame_owner(struct failure *why, pid_t tid, const char *status)
{
	AUTO_FREE char *path = string_format("/proc/%d/status", tid);
	uid_t owner = (uid_t)procfs_number(status, "Uid", 10);
	struct stat file;
	if (geteuid() == 0 || stat(path, &file) < 0 || (owner == geteuid() && file.st_uid == owner))
		return false;
	if (owner != geteuid())
		fail(why, 0, "process %d belongs to another user (uid %u)", tid, owner);
	else
		fail(why, 0, "process %d is set-uid, or has asked not to be inspected", tid);
	suggest(why, "run ptop with sudo");
	return true;
}

bool refusal_explain_perf(struct failure *why, const struct target *target)
{
	if (why->error == ENOSYS || why->error == ENOENT)
		return fail(why, 0, "this kernel has no perf_event");
	if (why->error == EMFILE)
		return suggest(why, "raise ulimit -Hn, or pick one thread with -t");
	if (why->error != EACCES && why->error != EPERM)
		return false;

	pid_t tid = target->processes ? process_live_tid(target->processes) : getpid();
	AUTO_FREE char *status = procfs_status(tid);
	long level = procfs_setting("perf_event_paranoid", 2);
	if (blame_owner(why, tid, status))
		return false;
	if (level <= 2)
		return suggest(why, "run ptop with sudo, or give it CAP_PERFMON");
	fail(why, 0, "kernel.perf_event_paranoid is %ld", level);
	return suggest(why, "sudo sysctl kernel.perf_event_paranoid=2");
}

static pid_t process_of(pid_t tid)
{
	AUTO_FREE char *status = procfs_status(tid);
	return status ? (pid_t)procfs_number(status, "Tgid", 10) : tid;
}

bool refusal_explain_ptrace(struct failure *why, pid_t tid)
{
	if (why->error != EPERM)
		return false;
	AUTO_FREE char *status = procfs_status(tid);
	pid_t tracer = (pid_t)procfs_number(status, "TracerPid", 10);
	long scope = procfs_setting("yama/ptrace_scope", 0);
	if (tracer) {
		fail(why, 0, "process %d is already traced, by process %d", tid,
		     process_of(tracer));
		return suggest(why, "detach that debugger or profiler first");
	}
	if (blame_owner(why, tid, status))
		return false;
	if (scope == 0)
		return suggest(why, "run ptop with sudo, or give it CAP_SYS_PTRACE");
	fail(why, 0, "Yama's ptrace_scope is %ld", scope);
	return suggest(why, scope == 1 ? "let ptop start the program (ptop -- COMMAND), or use sudo"
	                    : scope == 2 ? "run ptop with sudo"
	                                 : "allow perf_event; scope 3 lasts until a reboot");
}
