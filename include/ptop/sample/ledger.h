/* Every sample passes through the ledger, which holds the profile to the CPU time that the kernel
 * charged. Time that no sample saw becomes a row that says why; the remainder that any sampling
 * leaves does not. A profile of an event is held to the kernel's count of it in the same way. */
#pragma once

#include "ptop/sample/perf_counter.h"
#include "ptop/sample/queue.h"
#include "ptop/sample/toll.h"
#include "ptop/target/target.h"
#include "ptop/unwind/unwinder.h"

/* What the backend can and cannot see of one thread. */
struct coverage {
	enum marker blind_spot; /* names what it misses */
	int64_t slack_ns; /* how far samples may lag by chance alone; 0 for the ledger's own */
};

struct account {
	int64_t base_ns, accounted_ns;
	int64_t in_kernel_row_ns;
	int64_t queued_ns; /* time spent waiting for a CPU, which the next sample's stack takes */
	struct coverage coverage;
};

/* All in events, since the profile began. */
struct event_account {
	const struct perf_counter *counter;
	int64_t counted, counted_base;               /* by that counter */
	int64_t faults, faults_base, retired_faults; /* by /proc, which has the kernel's own too */
	int64_t accounted, in_kernel_row;
	int64_t period;
};

struct ledger {
	struct event event;
	struct event_account events;
	struct target *target;
	struct sample_queue *queue;
	int64_t start_ns;     /* of the profile, on now_ns's clock */
	int64_t settled_ns;   /* when it was last settled, on the same clock */
	int64_t collected_ns; /* how far the backend has read its samples; 0 when it has no backlog
	                       */
	bool put_off;         /* the last settlement wrote no rows */
	uint64_t births, births_at_open; /* the target's, at the last settlement and at first */
	bool hears_births;               /* the backend is told of each */
	int64_t period_ns;
	struct coverage coverage;
	bool sees_all; /* the clock runs on CPUs, not threads, so a thread's count is only chance */
	bool sees_some; /* some threads have no clock, so time can go unseen in any of them */
	int64_t base_ns, retired_ns, charged_ns, accounted_ns;
	int64_t user_ns, thread_rows_ns;
	int64_t correction_ns;
	uint64_t samples, lost, lost_explained;
	uint64_t
	        suspected; /* samples that count as lost if the next settlement misses their time */
	uint64_t lost_early; /* counted that way by the last one, and perhaps yet to be reported */
	int64_t sampled_ns;
	struct thread_label first;
	struct toll toll;
};

/* Starts, or starts again, from the clocks as they stand: earlier CPU time is not the profile's. */
void ledger_open(struct ledger *ledger);
struct account *ledger_account(struct thread *thread);
int64_t ledger_owed_ns(struct thread *thread); /* its CPU time that nothing stands for yet */
int64_t ledger_process_owed_ns(struct process *process); /* by its clock as last read */

/* A sample from a CPU-time clock. The thread is NULL when it has already ended. */
void ledger_add_tick(struct ledger *ledger, struct process *process, struct thread *thread,
                     const struct stack *stack, int64_t time_ns, int64_t period_ns);
/* A sample that stands for `count` events. */
void ledger_add_events(struct ledger *ledger, struct process *process, struct thread *thread,
                       const struct stack *stack, int64_t time_ns, int64_t count);
/* A sample from a wall clock, whose weight has to follow the thread's own CPU time. */
void ledger_add_glimpse(struct ledger *ledger, struct thread *thread, const struct stack *stack,
                        int64_t interval_ns);
/* Gives the stack the account's queued_ns. */
void ledger_add_queued(struct ledger *ledger, struct thread *thread, const struct stack *stack,
                       int64_t time_ns);
/* Time off the CPU. `measured` says that the weight is from a clock and is not a sample. */
void ledger_add_wait(struct ledger *ledger, struct thread *thread, const struct stack *stack,
                     enum thread_state state, int64_t weight_ns, bool measured);

/* For time that no later sample may stand for: what the thread owes goes to MARKER_NOT_SAMPLED. */
void ledger_write_off(struct ledger *ledger, struct thread *thread, int64_t most_ns);
/* The kernel reports a loss only with its next record, which may come late or never. */
void ledger_suspect_loss(struct ledger *ledger, uint32_t full_rings);
/* `all_ours` is false when other programs' records may be among them. */
void ledger_note_loss(struct ledger *ledger, uint64_t records, bool all_ours);

/* What the thread owes so far will count as unseen time of the whole target. */
void ledger_forgive(struct thread *thread);
/* Reads the clocks, writes rows for what is missing, and drops the processes that are gone. */
void ledger_settle(struct ledger *ledger, bool final);

/* A weight near `usual_ns` that works off what is owed over the next few samples. Paying it all at
 * once would favour whatever a thread does first after a pause. */
int64_t ledger_instalment(int64_t owed_ns, int64_t usual_ns);
