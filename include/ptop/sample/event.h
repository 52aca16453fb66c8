/* The events that can be sampled in place of time, by perf's names. */
#pragma once

#include "ptop/base/failure.h"

#include <linux/perf_event.h>
#include <stdint.h>

/* An all-zero event is time. */
struct event {
	char name[32]; /* the same for all of its aliases: the profile's unit */
	uint32_t type;
	uint64_t config;
	bool in_kernel_only;
	bool minor_faults, major_faults; /* which of the counts in /proc hold it */
};

bool event_parse(struct event *event, const char *name, struct failure *why);

static inline bool event_is_time(const struct event *event)
{
	return !event->name[0];
}
