#include "ptop/target/memory.h"

#include "ptop/base/file.h"
#include "ptop/base/seccomp.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static ssize_t read_directly(pid_t tid, uint64_t runtime_addr, void *buffer, size_t size)
{
	struct iovec local = {buffer, size}, remote = {(void *)runtime_addr, size};
	return process_vm_readv(tid, &local, 1, &remote, 1, 0);
}

static ssize_t read_through_proc(pid_t tid, uint64_t runtime_addr, void *buffer, size_t size)
{
	char path[32];
	snprintf(path, sizeof path, "/proc/%d/mem", tid);
	AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	return pread(descriptor, buffer, size, (off_t)runtime_addr);
}

/* A filter may forbid the call, and a kernel may be built without it. */
static bool can_read_directly(void)
{
	return seccomp_allows(SYS_process_vm_readv) && read_directly(getpid(), 0, NULL, 0) == 0;
}

size_t target_memory_read(pid_t tid, uint64_t runtime_addr, void *buffer, size_t size)
{
	static _Thread_local ssize_t (*reader)(pid_t, uint64_t, void *, size_t);
	if (!reader)
		reader = can_read_directly() ? read_directly : read_through_proc;
	ssize_t length = reader(tid, runtime_addr, buffer, size);
	return length > 0 ? (size_t)length : 0;
}
