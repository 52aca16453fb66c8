#include "ptop/target/memory.h"

#include "ptop/base/file.h"
#include "ptop/base/seccomp.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

size_t target_memory_read(pid_t tid, uint64_t runtime_addr, void *buffer, size_t size)
{
	static _Thread_local enum {
		UNTRIED,
		ALLOWED,
		FILTERED
	} direct;
	if (direct == UNTRIED)
		direct = seccomp_allows(SYS_process_vm_readv) ? ALLOWED : FILTERED;

	ssize_t length;
	if (direct == ALLOWED) {
		struct iovec local = {buffer, size}, remote = {(void *)runtime_addr, size};
		length = process_vm_readv(tid, &local, 1, &remote, 1, 0);
	} else {
		char path[32];
		snprintf(path, sizeof path, "/proc/%d/mem", tid);
		AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
		length = pread(descriptor, buffer, size, (off_t)runtime_addr);
	}
	return length > 0 ? (size_t)length : 0;
}
