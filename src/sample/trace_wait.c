#include "ptop/sample/trace_wait.h"

#include "ptop/target/procfs.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#define OWN_STOPS (WSTOPPED | __WALL | __WNOTHREAD)
#define OWN_TRACEES (WEXITED | OWN_STOPS)

#define OPTIONS (PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD)
#define BIRTH_OPTIONS (PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK)
#define SYSTEM_CALL_TRAP (SIGTRAP | 0x80)

bool trace_seize(pid_t tid)
{
	return ptrace(PTRACE_SEIZE, tid, NULL, OPTIONS) == 0;
}

void trace_follow_births(pid_t tid, bool follows)
{
	ptrace(PTRACE_SETOPTIONS, tid, NULL, (long)(follows ? OPTIONS | BIRTH_OPTIONS : OPTIONS));
}

bool trace_is_own_stop(const siginfo_t *info)
{
	return info->si_code == SYSTEM_CALL_TRAP ||
	       (info->si_code > 0xff && (info->si_code & 0xff) == info->si_signo);
}

static enum trace_kind classify(const siginfo_t *info)
{
	int signal = info->si_status & 0xff;
	if (info->si_code != CLD_TRAPPED && info->si_code != CLD_STOPPED)
		return TRACE_ENDED;
	if (info->si_status >> 8 == PTRACE_EVENT_STOP)
		return signal == SIGTRAP ? TRACE_INTERRUPTED : TRACE_JOB_STOPPED;
	if (info->si_status >> 8 == PTRACE_EVENT_EXEC)
		return TRACE_EXEC;
	if (info->si_status >> 8)
		return info->si_status >> 8 == PTRACE_EVENT_CLONE ? TRACE_NEW_THREAD
		                                                  : TRACE_NEW_PROCESS;
	return signal == SYSTEM_CALL_TRAP ? TRACE_SYSTEM_CALL : TRACE_SIGNAL;
}

static bool look(idtype_t type, pid_t tid, int kinds, struct trace_event *event)
{
	siginfo_t info = {0};
	if (waitid(type, (id_t)tid, &info, kinds | WNOWAIT | WNOHANG) < 0 || !info.si_pid)
		return false;
	*event = (struct trace_event){info.si_pid, classify(&info), info.si_status & 0x7f};
	return true;
}

bool trace_holds(pid_t tid)
{
	siginfo_t info;
	return waitid(P_PID, (id_t)tid, &info, OWN_TRACEES | WNOWAIT | WNOHANG) == 0;
}

/* Stops come first. An end sends SIGCHLD to the real parent, and if that thread is in a stop, the
 * kernel wakes another for it, whose system call then ends early. */
bool trace_poll(struct trace_event *event)
{
	return look(P_ALL, 0, OWN_STOPS, event) || look(P_ALL, 0, OWN_TRACEES, event);
}

void trace_consume(pid_t tid)
{
	siginfo_t info;
	waitid(P_PID, (id_t)tid, &info, OWN_TRACEES | WNOHANG);
}

void trace_consume_stop(pid_t tid)
{
	siginfo_t info;
	waitid(P_PID, (id_t)tid, &info, OWN_STOPS | WNOHANG);
}

/* A leader that is killed is not reported while other traced threads are unreaped, so a blocking
 * wait could last for ever. */
bool trace_wait_for(pid_t tid, struct trace_event *event)
{
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	for (int tries = 0; tries < 200; tries++) {
		if (look(P_PID, tid, OWN_TRACEES, event))
			return event->kind != TRACE_ENDED;
		if (sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = 10000000}) < 0 &&
		    (procfs_has_ended(tid) || !trace_holds(tid)))
			break;
	}
	return false;
}

bool trace_stop_again(pid_t tid)
{
	struct trace_event event;
	return ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0 &&
	       ptrace(PTRACE_CONT, tid, NULL, NULL) == 0 && trace_wait_for(tid, &event) &&
	       (event.kind == TRACE_INTERRUPTED || event.kind == TRACE_JOB_STOPPED);
}
