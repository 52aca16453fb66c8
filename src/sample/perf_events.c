#include "ptop/sample/perf_events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Threads with identical events swap them at a context switch, half-run clocks and all, which
 * moves samples from one to the other. One event that is not inherited makes them differ. */
static void keep_clocks_apart(struct perf_events *events, pid_t tid)
{
	struct perf_event_attr attributes = perf_common_attributes(PERF_COUNT_SW_DUMMY);
	attributes.disabled = 1;
	int descriptor = perf_open(&attributes, tid, -1);
	if (descriptor >= 0)
		ARRAY_PUSH(events->descriptors, descriptor);
}

static bool arm_task(struct perf_events *events, const struct perf_rings *rings, pid_t tid,
                     struct failure *why)
{
	interner_add(&events->armed, (uint32_t)tid);
	ARRAY_EACH (ring, rings->rings) {
		int descriptor = perf_open(&events->attributes, tid, (*ring)->cpu);
		/* Once one thread has been armed, a refusal is about this task: a set-uid child. */
		if (descriptor < 0 &&
		    (errno == ESRCH || (errno == EACCES && events->descriptors.count)))
			return true;
		if (descriptor < 0)
			return fail(why, errno, "perf_event_open");

		uint64_t id = 0;
		ARRAY_PUSH(events->descriptors, descriptor);
		if (ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, (*ring)->descriptor) < 0 ||
		    ioctl(descriptor, PERF_EVENT_IOC_ID, &id) < 0)
			return fail(why, errno, "cannot join an event to its buffer");
		*ARRAY_SLOT(events->roots, interner_add(&events->ids, id)) = tid;
	}
	if (events->attributes.inherit && events->attributes.sample_period)
		keep_clocks_apart(events, tid);
	return true;
}

bool perf_events_arm(struct perf_events *events, const struct perf_rings *rings,
                     const struct target *target, uint32_t *added, struct failure *why)
{
	*added = 0;
	events->attributes.inherit = !events->cpu_wide && !target->only_tid;
	if (events->cpu_wide)
		return events->descriptors.count || arm_task(events, rings, EVERY_TASK, why);

	EACH_THREAD (thread, target) {
		if (thread->ended || interner_find(&events->armed, (uint32_t)thread->tid) != NONE)
			continue;
		if (!arm_task(events, rings, thread->tid, why))
			return false;
		if (++*added == PERF_BATCH)
			break;
	}
	return true;
}

bool perf_events_close_batch(struct perf_events *events)
{
	uint32_t batch = MIN(events->descriptors.count, PERF_BATCH);
	for (uint32_t i = 0; i < batch; i++)
		close(events->descriptors.items[--events->descriptors.count]);
	return batch > 0;
}

void perf_events_close(struct perf_events *events)
{
	while (perf_events_close_batch(events))
		continue;
	ARRAY_FREE(events->descriptors);
	ARRAY_FREE(events->roots);
	interner_deinit(&events->armed);
	interner_deinit(&events->ids);
}
