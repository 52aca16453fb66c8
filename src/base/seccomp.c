#include "ptop/base/seccomp.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

bool seccomp_allows(long system_call)
{
	if (prctl(PR_GET_SECCOMP) == 0)
		return true;

	/* With no exit signal, the child is invisible to every other wait in the process. */
	pid_t child = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
	if (child == 0) {
		prctl(PR_SET_DUMPABLE, 0);
		syscall(system_call, -1, -1, -1, -1, -1, -1);
		syscall(SYS_exit_group, errno == EPERM || errno == EACCES || errno == ENOSYS);
	}
	int status = 1;
	return child > 0 && waitpid(child, &status, __WALL) == child && status == 0;
}
