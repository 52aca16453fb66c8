#include "ptop/count/stopwatch.h"

#include <math.h>

#define MOST_THREADS 100000 /* ended ones too, which are then swept out */

static double position_of(int64_t time_ns)
{
	return MIN(log2((double)MAX(time_ns, 1)), DURATION_CLASSES - 1);
}

static void add_time(struct stopwatch *stopwatch, int64_t time_ns)
{
	stopwatch->times.finished++;
	stopwatch->times
	        .classes[(unsigned)position_of(MAX(time_ns, stopwatch->times.resolution_ns))]++;
	stopwatch->times.max_ns = MAX(stopwatch->times.max_ns, time_ns);
	++*ARRAY_SLOT(stopwatch->steps, (uint32_t)(position_of(time_ns) * STEPS_IN_A_CLASS));
}

/* Stacks grow down, so a call whose frame lies below `sp` is over, by an exception or a jump. */
static void unwind_to(struct stopwatch *stopwatch, struct call_stack *stack, uint64_t sp)
{
	for (; stack->calls.count && ARRAY_LAST(stack->calls).sp < sp; stack->calls.count--)
		stopwatch->times.unfinished++;
}

void stopwatch_note(struct stopwatch *stopwatch, const struct site *site, struct passage passage)
{
	if (stopwatch->stacks.count >= MOST_THREADS)
		stopwatch_interrupt(stopwatch, true);
	struct call_stack *stack =
	        ARRAY_SLOT(stopwatch->stacks, interner_add(&stopwatch->tids, passage.tid));
	stack->probed_ns += passage.cost_ns;
	int64_t time_ns = passage.time_ns - stack->probed_ns;
	stopwatch->times.resolution_ns = MAX(stopwatch->times.resolution_ns, passage.cost_ns);

	unwind_to(stopwatch, stack, passage.sp + site->enters);
	if (site->enters)
		ARRAY_PUSH(stack->calls, {passage.sp, time_ns});
	if (site->returns && stack->calls.count && ARRAY_LAST(stack->calls).sp == passage.sp)
		add_time(stopwatch, time_ns - stack->calls.items[--stack->calls.count].entered_ns);
}

void stopwatch_interrupt(struct stopwatch *stopwatch, bool as_unfinished)
{
	ARRAY_EACH (stack, stopwatch->stacks) {
		stopwatch->times.unfinished += as_unfinished ? stack->calls.count : 0;
		ARRAY_FREE(stack->calls);
	}
	ARRAY_FREE(stopwatch->stacks);
	interner_deinit(&stopwatch->tids);
}

static int64_t percentile_ns(const struct stopwatch *stopwatch, uint64_t percent)
{
	uint64_t below = 0;
	for (uint32_t step = 0; step < stopwatch->steps.count; step++) {
		below += stopwatch->steps.items[step];
		if (100 * below >= percent * stopwatch->times.finished)
			return MIN((int64_t)exp2((step + 0.5) / STEPS_IN_A_CLASS),
			           stopwatch->times.max_ns);
	}
	return 0;
}

struct call_times stopwatch_read(const struct stopwatch *stopwatch)
{
	struct call_times times = stopwatch->times;
	times.p50_ns = percentile_ns(stopwatch, 50);
	times.p99_ns = percentile_ns(stopwatch, 99);
	return times;
}

void stopwatch_deinit(struct stopwatch *stopwatch)
{
	stopwatch_interrupt(stopwatch, false);
	ARRAY_FREE(stopwatch->steps);
}
