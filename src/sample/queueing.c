#include "ptop/sample/queueing.h"

#include "ptop/base/clock.h"
#include "ptop/target/scan.h"

#define SHORT_TURN_NS MILLISECOND

/* How many of its arrivals on a CPU followed a sleep. */
static int64_t count_wakings(struct queueing *queueing, const struct thread *thread, bool is_asleep,
                             int64_t arrivals)
{
	uint64_t sleeps = thread_count_sleeps(thread), ended = sleeps - MIN(sleeps, is_asleep);
	if (!queueing->has_counted)
		queueing->wakings = ended;
	queueing->has_counted = true;
	int64_t wakings = CLAMP((int64_t)(ended - queueing->wakings), 0, arrivals);
	/* One may have woken and be waiting still. */
	queueing->wakings = MAX(queueing->wakings + (uint64_t)wakings, ended - MIN(ended, 1));
	return wakings;
}

static bool takes_short_turns(struct queueing *queueing, int64_t used_ns, int64_t wakings)
{
	queueing->turn_ns += used_ns;
	if (wakings) {
		queueing->long_turn_ns =
		        MAX(queueing->long_turn_ns * 3 / 4, queueing->turn_ns / wakings);
		queueing->turn_ns = 0;
	}
	return MAX(queueing->long_turn_ns, queueing->turn_ns) < SHORT_TURN_NS;
}

/* Where several waits fall between two calls, each is taken to be as long as the others. But in
 * short turns a thread is mostly preempted by those that it wakes, in calls that few samples see.
 */
struct queued_time queueing_divide(struct queueing *queueing, const struct thread *thread,
                                   struct task_times times, bool was_asleep, bool is_asleep)
{
	struct task_times last = queueing->last;
	int64_t queued_ns = times.queued_ns - last.queued_ns;
	int64_t arrivals = (int64_t)(times.runs - last.runs);
	int64_t counted = arrivals > 0 ? count_wakings(queueing, thread, is_asleep, arrivals) : 0;
	int64_t wakings = MAX(counted, was_asleep);
	queueing->last = times;
	if (takes_short_turns(queueing, times.cpu_ns - last.cpu_ns, counted) && wakings < arrivals)
		return (struct queued_time){.unplaced_ns = queued_ns, .wakings = wakings};
	int64_t waking_ns = queued_ns * wakings / MAX(arrivals, 1);
	return (struct queued_time){waking_ns, queued_ns - waking_ns, 0, wakings};
}
