#include "ptop/sample/seizer.h"

#include "ptop/base/bell.h"
#include "ptop/base/clock.h"
#include "ptop/base/thread.h"
#include "ptop/sample/trace_wait.h"
#include "ptop/target/procfs.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOOK_EVERY_NS (50 * MILLISECOND)

static void reap_ended_threads(pid_t pid)
{
	struct pid_list threads = {0};
	procfs_list_threads(pid, &threads);
	ARRAY_EACH (tid, threads.pids)
		if (*tid != pid && procfs_has_ended(*tid))
			waitpid(*tid, NULL, __WALL | WNOHANG);
	ARRAY_FREE(threads.pids);
}

static void *watch(void *context)
{
	struct seizer *seizer = context;
	struct pollfd bell = {.fd = seizer->bell, .events = POLLIN};
	while (poll_until(&bell, 1, now_ns() + LOOK_EVERY_NS) <= 0) {
		pid_t pid = seizer->seizing;
		if (pid)
			reap_ended_threads(pid);
	}
	return NULL;
}

bool seizer_seize(struct seizer *seizer, pid_t pid, pid_t tid)
{
	if (!seizer->watched) {
		seizer->bell = bell_create();
		seizer->watcher = thread_start(watch, seizer);
		seizer->watched = true;
	}
	seizer->seizing = pid;
	bool seized = trace_seize(tid);
	seizer->seizing = 0;
	return seized;
}

void seizer_deinit(struct seizer *seizer)
{
	if (!seizer->watched)
		return;
	bell_ring(seizer->bell);
	pthread_join(seizer->watcher, NULL);
	close(seizer->bell);
}
