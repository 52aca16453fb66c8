#include "ptop/sample/lookout.h"

#include "ptop/base/clock.h"
#include "ptop/base/file.h"
#include "ptop/sample/caution.h"
#include "ptop/sample/timers.h"
#include "ptop/sample/tracer.h"
#include "ptop/target/scan.h"

#include <sys/resource.h>
#include <utlist.h>

/* Watching a thread takes about 1/8,000 of a core, so at worst half of the work that earned it. */
#define WATCHING_PER_WORK 4000
#define LONGEST_WATCH_NS (10 * SECOND)

struct watched_thread {
	int descriptor; /* of its times, which is ten times cheaper to read than to open; or -1 */
	bool has_opened;
	uint64_t round; /* the last in which it could have been sampled */
	int64_t cpu_ns; /* then */
	int64_t until_ns;
};

struct watched_process {
	uint64_t round;
	int64_t until_ns; /* all its threads are watched until then */
};

static void release_thread(void *data)
{
	close_pointee(&((struct watched_thread *)data)->descriptor);
}

static struct watched_thread *watched_thread(struct thread *thread)
{
	struct watched_thread *watched =
	        ATTACHED(thread, SLOT_LOOKOUT, struct watched_thread, release_thread);
	if (watched->has_opened)
		return watched;

	struct rlimit files;
	getrlimit(RLIMIT_NOFILE, &files);
	watched->has_opened = true;
	watched->descriptor = procfs_open_times(thread->process->pid, thread->tid);
	if (watched->descriptor >= 0 && (rlim_t)watched->descriptor > files.rlim_cur / 2) {
		close_pointee(&watched->descriptor); /* the rest is for mapped files */
		watched->descriptor = -1;
	}
	return watched;
}

static bool read_times(struct thread *thread, int64_t now)
{
	struct task_times times;
	if (!procfs_read_times(watched_thread(thread)->descriptor, &times))
		return thread_read_times(thread, now);
	thread_note_times(thread, &times, now);
	return true;
}

static void extend_watch(int64_t *until_ns, int64_t work_ns, int64_t threads, int64_t now)
{
	int64_t earned_ns = WATCHING_PER_WORK * CLAMP(work_ns, 0, SECOND) / MAX(threads, 1);
	*until_ns = MIN(MAX(*until_ns, now) + earned_ns, now + LONGEST_WATCH_NS);
}

/* What it used unwatched is written off, but for the half period that this round stands for. */
static void catch_up_with(struct sampling *sampling, struct thread *thread, uint64_t round)
{
	struct watched_thread *watched = watched_thread(thread);
	if (caution_is_too_early(thread) && !tracee_of(thread)->weights.in_turns)
		return;
	int64_t used_ns = MIN(thread->times.cpu_ns - watched->cpu_ns, ledger_owed_ns(thread));
	if ((!watched->round || watched->round + 1 < round) && !timers_sample(sampling, thread))
		ledger_write_off(&sampling->ledger, thread,
		                 MIN(used_ns, ledger_process_owed_ns(thread->process)) -
		                         sampling->ledger.period_ns / 2);
	if (watched->round)
		extend_watch(&watched->until_ns, thread->times.cpu_ns - watched->cpu_ns, 1,
		             now_ns());
	watched->round = round;
	watched->cpu_ns = thread->times.cpu_ns;
}

static void list_watched(struct process *process, struct watched_process *watched, int64_t now,
                         struct pid_list *list)
{
	struct thread *thread;
	int64_t count;
	DL_COUNT(process->threads, thread, count);
	extend_watch(&watched->until_ns, process->waking_ns, count, now);
	process->waking_ns = 0;
	DL_FOREACH (process->threads, thread) {
		const struct watched_thread *own = thread->attachments[SLOT_LOOKOUT].data;
		if (!thread->ended && (now < watched->until_ns || (own && now < own->until_ns) ||
		                       thread_is_active(thread, now)))
			ARRAY_PUSH(list->pids, thread->tid);
	}
}

static uint32_t watch_process(struct sampling *sampling, struct process *process,
                              void (*visit)(struct sampling *, struct thread *, int64_t now))
{
	struct watched_process *watched =
	        ATTACHED(process, SLOT_LOOKOUT, struct watched_process, NULL);
	struct pid_list list = {0};
	watched->round++;
	list_watched(process, watched, now_ns(), &list);
	ARRAY_EACH (tid, list.pids) {
		struct thread *thread = target_thread(sampling->target, *tid);
		int64_t now = now_ns();
		if (thread && read_times(thread, now)) {
			catch_up_with(sampling, thread, watched->round);
			visit(sampling, thread, now);
		} else if (thread) {
			target_end_thread(sampling->target, thread);
		}
	}
	uint32_t count = list.pids.count;
	ARRAY_FREE(list.pids);
	return count;
}

uint32_t lookout_make_round(struct sampling *sampling,
                            void (*visit)(struct sampling *, struct thread *, int64_t now))
{
	uint32_t count = 0;
	EACH_PROCESS (process, sampling->target) {
		if (process->awaits_exec || !process_read_clock(sampling->target, process))
			continue;
		count += watch_process(sampling, process, visit);
		process_sweep_if_due(sampling->target, process, now_ns());
	}
	return count;
}
