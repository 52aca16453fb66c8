/* The kernel's own count of an event over the whole target, which the samples are held to. */
#pragma once

#include "ptop/sample/event.h"
#include "ptop/target/target.h"

struct perf_counter {
	ARRAY(int) descriptors; /* one for each thread; those that it starts count into it */
	int64_t base;
};

/* Fails with the reason when the event cannot be sampled here. */
bool perf_counter_open(struct perf_counter *counter, const struct event *event, bool sees_kernel,
                       const struct target *target, struct failure *why);
void perf_counter_zero(struct perf_counter *counter);
int64_t perf_counter_read(const struct perf_counter *counter);
void perf_counter_close(struct perf_counter *counter);
