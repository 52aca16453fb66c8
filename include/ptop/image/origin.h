/* Where a target's paths lead, and who it is. A path that came from a target is opened only
 * through here, so that ptop never blocks on a FIFO or wakes a device, and as root reads no more
 * than the target could. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

struct origin {
	int root; /* the target's root directory; -1 once closed */
	pthread_mutex_t root_lock;
	uid_t uid;
	gid_t gid;
	gid_t groups[32];
	unsigned group_count;
	bool is_used; /* for the image set */
};

enum reach {
	REACH_TARGET,   /* its root, its rights */
	REACH_OUR_ROOT, /* ptop's root, the target's rights */
	REACH_ITS_ROOT, /* its root, ptop's rights */
	REACH_OUR_OWN,  /* for paths that the user gave */
};

/* Opens a regular file for reading, or returns -1 with errno set. A NULL origin is ptop's own. */
int origin_open(const struct origin *origin, const char *path, enum reach reach);
/* Paths then lead nowhere in the target's root. Other threads may be opening them meanwhile. */
void origin_close(struct origin *origin);
