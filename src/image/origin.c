#include "ptop/image/origin.h"

#include "ptop/base/file.h"
#include "ptop/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int locate(const struct origin *origin, const char *path)
{
	if (!origin || *path != '/')
		return open(path, O_PATH | O_CLOEXEC);

	struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
	pthread_mutex_t *lock = (pthread_mutex_t *)&origin->root_lock;
	pthread_mutex_lock(lock);
	int place = (int)syscall(SYS_openat2, origin->root, path, &how, sizeof how);
	/* Before Linux 5.6, and under older container filters. */
	if (place < 0 && (errno == ENOSYS || errno == EPERM))
		place = openat(origin->root, path + 1, O_PATH | O_CLOEXEC);
	pthread_mutex_unlock(lock);
	return place;
}

void origin_close(struct origin *origin)
{
	pthread_mutex_lock(&origin->root_lock);
	close_pointee(&origin->root);
	origin->root = -1;
	pthread_mutex_unlock(&origin->root_lock);
}

static int open_regular(const struct origin *origin, const char *path)
{
	AUTO_CLOSE int place = locate(origin, path);
	struct stat status;
	if (place < 0 || fstat(place, &status) < 0)
		return -1;
	/* Files of /proc and /sys pass for regular and can block, but they have no size. */
	if (!S_ISREG(status.st_mode) || status.st_size == 0) {
		errno = EINVAL;
		return -1;
	}

	char link[48];
	snprintf(link, sizeof link, "/proc/self/fd/%d", place);
	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* The raw calls change this thread alone. */
static void act_as(uid_t uid, gid_t gid, const gid_t *groups, unsigned group_count)
{
	int error = errno;
	syscall(SYS_setgroups, group_count, groups);
	setfsgid(gid);
	setfsuid(uid);
	errno = error;
}

int origin_open(const struct origin *origin, const char *path, enum reach reach)
{
	const struct origin *root =
	        reach == REACH_TARGET || reach == REACH_ITS_ROOT ? origin : NULL;
	if (!origin || reach >= REACH_ITS_ROOT || origin->uid == geteuid())
		return open_regular(root, path);

	int count = getgroups(0, NULL);
	AUTO_FREE gid_t *groups = allocate((size_t)count, sizeof *groups);
	count = getgroups(count, groups);

	act_as(origin->uid, origin->gid, origin->groups, origin->group_count);
	int descriptor = open_regular(root, path);
	act_as(geteuid(), getegid(), groups, (unsigned)count);
	return descriptor;
}
