/* The growing profile. It keeps samples in slices of time that widen as they age, so the whole
 * run, the decayed window and the time since a reset are all sums over one store.
 * One thread owns it; everything else reads copies. */
#pragma once

#include "ptop/base/random.h"
#include "ptop/profile/stacks.h"

struct profile_limits {
	uint32_t nodes, entries, threads;
};

/* The screen walks the whole profile for a key, and a report only once. */
#define PROFILE_SCREEN_LIMITS ((struct profile_limits){140000, 100000, 20000})
#define PROFILE_BATCH_LIMITS ((struct profile_limits){2000000, 1000000, 100000})

struct open_slice {
	int64_t start_ns, end_ns;
	int64_t span_ns; /* the most that it is meant to cover */
	ARRAY(struct entry) entries;
};

struct profile {
	struct stacks stacks;
	ARRAY(struct open_slice) slices;
	uint32_t entry_count;
	struct interner newest_entries; /* (node, thread and state) in the newest slice */
	struct interner thread_ids;     /* by thread_key */
	ARRAY(struct thread_label) threads;
	int64_t boundaries_ns[16]; /* the latest few; no slice crosses one */
	struct profile_limits limits;
	struct random random;
};

/* Linux's ids have 22 bits. The top bit is left for pools of threads. */
static inline uint64_t thread_key(const struct thread_label *label)
{
	return (uint64_t)(label->birth % (1U << 19)) << 44 | (uint64_t)label->pid << 22 |
	       (uint64_t)label->tid;
}

void profile_init(struct profile *profile, struct profile_limits limits);
void profile_deinit(struct profile *profile);
void profile_add(struct profile *profile, const struct sample *sample);
/* Keeps what comes before this time apart from what comes after. */
void profile_divide(struct profile *profile, int64_t time_ns);
void profile_export(const struct profile *profile, int64_t end_ns, struct counts *counts);
