/* The rings that perf_event writes into, read in order of time so that each sample meets the memory
 * map of its moment. Either each CPU has one, for all its events, or each thread has its own. */
#pragma once

#include "ptop/base/memory.h"

#include <linux/perf_event.h>

/* Every event that writes into a ring has at least these, so that records can be put in order. */
#define PERF_RECORD_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID)

struct perf_ring {
	struct perf_event_attr attributes; /* of the event that owns it */
	pid_t tid;                         /* 0 for a CPU's */
	int cpu;                           /* -1 for a thread's */
	int descriptor;
	bool hung_up; /* its thread has ended */
	size_t size;  /* of its data */
	struct perf_event_mmap_page *page;
	const char *data;
	uint64_t head, tail;
	uint32_t sample_size; /* of the last one read */
	bool was_full;        /* in this drain */
	uint64_t start;       /* the tail when the profile began */
	uint64_t next_time;   /* of the record at the tail */
};

struct perf_rings {
	ARRAY(struct perf_ring *) rings;
	ARRAY(struct perf_ring *) unread; /* a heap, by next_time */
	int epoll;
	uint64_t *joined; /* holds a record that wraps around */
};

/* The settings that every event must share with the rings. */
struct perf_event_attr perf_common_attributes(uint64_t software_event);
int perf_open(struct perf_event_attr *attributes, pid_t tid, int cpu);

void perf_rings_init(struct perf_rings *rings);
void perf_rings_deinit(struct perf_rings *rings);

/* Opens an event with a ring of its own. NULL with errno set: ENOMEM for want of locked memory. */
struct perf_ring *perf_rings_add(struct perf_rings *rings, struct perf_event_attr attributes,
                                 pid_t tid, int cpu, size_t size);
/* Gives each CPU a ring, as large as suits the period and can be had. */
bool perf_rings_add_cpus(struct perf_rings *rings, int64_t period_ns, struct failure *why);
bool perf_rings_refuse_memory(struct failure *why);
void perf_rings_remove(struct perf_rings *rings, struct perf_ring *ring);
void perf_rings_clear(struct perf_rings *rings);

size_t perf_ring_unread(const struct perf_ring *ring); /* in bytes */
/* Until this has noted a ring that has hung up, the epoll descriptor stays readable. */
void perf_rings_find_hangups(struct perf_rings *rings);

typedef void perf_visitor(const struct perf_event_header *record, const struct perf_ring *ring,
                          void *context);
/* Returns how many of the rings were at some point too full for a sample. */
uint32_t perf_rings_drain(struct perf_rings *rings, int64_t until_ns, perf_visitor *visit,
                          void *context);
