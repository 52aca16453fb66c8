#include "ptop/symbol/wait_names.h"

#include "ptop/base/memory.h"

#include <sys/syscall.h>

#define CALL(name) [SYS_##name] = #name

static const char *const names[] = {
        CALL(accept),
        CALL(accept4),
        CALL(clock_nanosleep),
        CALL(clone),
        CALL(clone3),
        CALL(close),
        CALL(connect),
        CALL(copy_file_range),
        CALL(epoll_pwait),
        CALL(epoll_pwait2),
        CALL(epoll_wait),
        CALL(execve),
        CALL(fallocate),
        CALL(fcntl),
        CALL(fdatasync),
        CALL(flock),
        CALL(fsync),
        CALL(futex),
        CALL(getdents64),
        CALL(io_getevents),
        CALL(io_pgetevents),
        CALL(io_submit),
        CALL(io_uring_enter),
        CALL(ioctl),
        CALL(madvise),
        CALL(mmap),
        CALL(mq_timedreceive),
        CALL(mq_timedsend),
        CALL(msgrcv),
        CALL(msgsnd),
        CALL(msync),
        CALL(munmap),
        CALL(nanosleep),
        CALL(newfstatat),
        CALL(open),
        CALL(openat),
        CALL(pause),
        CALL(poll),
        CALL(ppoll),
        CALL(pread64),
        CALL(preadv),
        CALL(pselect6),
        CALL(pwrite64),
        CALL(pwritev),
        CALL(read),
        CALL(readv),
        CALL(recvfrom),
        CALL(recvmmsg),
        CALL(recvmsg),
        CALL(rename),
        CALL(restart_syscall),
        CALL(rt_sigsuspend),
        CALL(rt_sigtimedwait),
        CALL(select),
        CALL(semop),
        CALL(semtimedop),
        CALL(sendfile),
        CALL(sendmmsg),
        CALL(sendmsg),
        CALL(sendto),
        CALL(splice),
        CALL(statx),
        CALL(sync),
        CALL(syncfs),
        CALL(unlink),
        CALL(vfork),
        CALL(wait4),
        CALL(waitid),
        CALL(write),
        CALL(writev),
};

char *wait_name(uint32_t system_call)
{
	if (system_call < LENGTH(names) && names[system_call])
		return string_format("[in %s]", names[system_call]);
	return string_format("[in system call %u]", system_call);
}
