/* deny SYSCALL[,SYSCALL...] COMMAND...: runs COMMAND with those system calls
 * failing with EPERM, as they do in a container or on a locked-down host.
 * SYSCALL=kill kills the caller instead. Numbers are those of the native architecture. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALL(name)                                                                                 \
	{                                                                                          \
#name, SYS_##name                                                                  \
	}
static const struct {
	const char *name;
	unsigned number;
} calls[] = {
        CALL(perf_event_open),  CALL(timer_create), CALL(setitimer),     CALL(ptrace),
        CALL(process_vm_readv), CALL(bpf),          CALL(sched_setattr),
};

static int deny(char *name)
{
	char *kill = strstr(name, "=kill");
	if (kill)
		*kill = 0;
	for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
		if (strcmp(name, calls[i].name) != 0)
			continue;
		struct sock_filter filter[] = {
		        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, 0, 1),
		        BPF_STMT(BPF_RET | BPF_K,
		                 kill ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM),
		        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		};
		return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter});
	}
	errno = EINVAL;
	return -1;
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		fputs("usage: deny SYSCALL[,SYSCALL...] COMMAND...\n", stderr);
		return 2;
	}
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	for (char *name = strtok(argv[1], ","); name; name = strtok(NULL, ","))
		if (deny(name) < 0) {
			perror(name);
			return 2;
		}
	execvp(argv[2], argv + 2);
	perror(argv[2]);
	return 127;
}
