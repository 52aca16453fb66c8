#include "ptop/sample/perf_counter.h"

#include "ptop/sample/perf_rings.h"
#include "ptop/sample/refusal.h"

#include <errno.h>
#include <unistd.h>

/* Some counters count but cannot interrupt, so the trial is of sampling. */
static bool try_sampling(struct perf_event_attr attributes, const struct event *event,
                         struct failure *why)
{
	attributes.disabled = 1;
	attributes.sample_period = UINT32_MAX;
	int descriptor = perf_open(&attributes, 0, -1);
	if (descriptor < 0)
		return refusal_of_event(why, event, errno);
	close(descriptor);
	return true;
}

bool perf_counter_open(struct perf_counter *counter, const struct event *event, bool sees_kernel,
                       const struct target *target, struct failure *why)
{
	if (event->in_kernel_only && !sees_kernel) {
		fail(why, 0, "%s happen only in the kernel, which this user may not sample",
		     event->name);
		return suggest(why, "run ptop with sudo, or see where threads wait with --wall");
	}
	struct perf_event_attr attributes = perf_common_attributes(event->config);
	attributes.type = event->type;
	attributes.exclude_kernel = !sees_kernel;
	if (!try_sampling(attributes, event, why))
		return false;

	attributes.inherit = !target->only_tid;
	EACH_THREAD (thread, target) {
		attributes.disabled = attributes.enable_on_exec = thread->process->awaits_exec;
		int descriptor = perf_open(&attributes, thread->tid, -1);
		if (descriptor >= 0)
			ARRAY_PUSH(counter->descriptors, descriptor);
		else if (errno != ESRCH && (errno != EACCES || !counter->descriptors.count))
			return fail(why, errno, "perf_event_open");
	}
	return true;
}

int64_t perf_counter_read(const struct perf_counter *counter)
{
	int64_t sum = -counter->base, count;
	ARRAY_EACH (descriptor, counter->descriptors)
		sum += read(*descriptor, &count, sizeof count) == sizeof count ? count : 0;
	return sum;
}

void perf_counter_zero(struct perf_counter *counter)
{
	counter->base += perf_counter_read(counter);
}

void perf_counter_close(struct perf_counter *counter)
{
	ARRAY_EACH (descriptor, counter->descriptors)
		close(*descriptor);
	ARRAY_FREE(counter->descriptors);
}
