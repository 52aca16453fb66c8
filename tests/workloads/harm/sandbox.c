/* Preloaded into ptop, this imitates a sandboxed kernel: schedstat is missing, and perf events open
 * but never fire. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static long (*real_syscall)(long, ...);

__attribute__((constructor)) static void find_real_syscall(void)
{
	real_syscall = dlsym(RTLD_NEXT, "syscall");
}

int open(const char *file, int oflag, ...)
{
	va_list list;
	va_start(list, oflag);
	mode_t mode = va_arg(list, mode_t);
	va_end(list);
	if (!strstr(file, "/schedstat"))
		return openat(AT_FDCWD, file, oflag, mode);
	close(openat(AT_FDCWD, "schedstat-was-hidden", O_CREAT | O_WRONLY, 0666));
	errno = ENOENT;
	return -1;
}

long syscall(long sysno, ...)
{
	long words[6];
	va_list list;
	va_start(list, sysno);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(list, long);
	va_end(list);

	struct perf_event_attr silent;
	if (sysno == SYS_perf_event_open && words[0] != -1) {
		silent = *(struct perf_event_attr *)words[0];
		silent.config = PERF_COUNT_SW_DUMMY;
		words[0] = (long)&silent;
	}
	return real_syscall(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}
