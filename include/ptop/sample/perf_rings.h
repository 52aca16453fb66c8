/* One perf_event ring for each CPU, which all of that CPU's events write into, read in order of
 * time so that each sample meets the memory map of its moment. */
#pragma once

#include "ptop/base/memory.h"

#include <linux/perf_event.h>

struct perf_ring {
	int cpu;
	int descriptor;
	struct perf_event_mmap_page *page;
	uint64_t head, tail;
	uint64_t next_time; /* of the record at the tail */
};

struct perf_rings {
	ARRAY(struct perf_ring) rings;
	size_t size; /* of each ring's data */
	int epoll;
	uint64_t *joined; /* holds a record that wraps around */
};

/* The settings that every event must share with the rings. */
struct perf_event_attr perf_common_attributes(uint64_t software_event);
int perf_open(struct perf_event_attr *attributes, pid_t tid, int cpu);

bool perf_rings_open(struct perf_rings *rings, int64_t period_ns, struct failure *why);
void perf_rings_close(struct perf_rings *rings);

typedef void perf_visitor(const struct perf_event_header *record, int64_t time_ns, int cpu,
                          void *context);
void perf_rings_drain(struct perf_rings *rings, int64_t until_ns, perf_visitor *visit,
                      void *context);
