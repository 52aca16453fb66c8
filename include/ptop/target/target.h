/* The processes and threads being profiled, as they come and go. The sampler thread owns it. */
#pragma once

#include "ptop/image/memory_map.h"
#include "ptop/target/procfs.h"

#include <uthash.h>

/* Each user of the target keeps its own record on a thread or process, in one of these slots. */
enum slot {
	SLOT_LEDGER,
	SLOT_PERF,
	SLOT_TRACER,
	SLOT_CAUTION,
	SLOT_LOOKOUT,
	SLOT_WAITS,
	SLOT_FOLLOW,
	SLOT_COUNT
};

struct attachment {
	void *data;
	void (*release)(void *data); /* frees what the data points to; may be NULL */
};

struct thread {
	pid_t tid;
	struct process *process;
	char name[TASK_NAME_SIZE];
	struct task_times times;
	int64_t active_at_ns; /* when it was last seen to have run */
	int64_t woke_at_ns;   /* when that last followed a long sleep */
	uint32_t stops_taken; /* the kernel counts each as a sleep */
	bool ended;           /* a leader stays until its process is reaped */
	struct attachment attachments[SLOT_COUNT];
	struct thread *prev, *next; /* in its process */
	UT_hash_handle hh;
};

struct process {
	pid_t pid, parent;
	uint32_t birth; /* its place among the target's births, which no later user of the pid
	                   shares */
	uint32_t execs; /* goes up at each one that is noticed */
	char name[TASK_NAME_SIZE];
	struct thread *threads;
	struct memory_map map;
	int64_t map_read_at_ns;
	size_t map_listing_size;     /* in /proc, then */
	const struct origin *origin; /* NULL until needed, as is jit */
	const struct image *jit;
	bool awaits_exec; /* still ptop's own code */
	int64_t cpu_ns;   /* by its clock: all its threads, ended ones too */
	int64_t ended_threads_ns;
	int64_t unswept_ns; /* in ended threads or in idle ones that woke; a sweep will tell */
	int64_t next_sweep_ns;
	int64_t waking_ns; /* CPU time of threads fresh from a long sleep, until someone takes it */
	struct attachment attachments[SLOT_COUNT];
	UT_hash_handle hh;
};

struct target {
	struct process *processes; /* parents before their children */
	struct thread *threads;
	struct image_set *images;
	pid_t only_tid; /* nonzero to follow one thread and nothing else */
	pid_t keeper;   /* of a launched program; orphans become its children */
	pid_t own_pid;  /* ptop's, which a backend in a process of its own cannot ask for */
	uint64_t births;
	int64_t scanned_at_ns, next_scan_ns;
	long last_pids[2];
	void (*note_end)(void *context, struct thread *thread); /* just before it; may be NULL */
	void *end_context;
};

#define EACH_PROCESS(item, target)                                                                 \
	for (struct process *item = (target)->processes, *next_##item;                             \
	     (item) && (next_##item = (item)->hh.next, true); (item) = next_##item)
#define EACH_THREAD(item, target)                                                                  \
	for (struct thread *item = (target)->threads, *next_##item;                                \
	     (item) && (next_##item = (item)->hh.next, true); (item) = next_##item)

void target_deinit(struct target *target);

struct process *target_process(const struct target *target, pid_t pid); /* or NULL */
struct thread *target_thread(const struct target *target, pid_t tid);   /* or NULL */
/* Both return the one already known, if there is one. A child starts with its parent's map. */
struct process *target_add_process(struct target *target, pid_t pid, const struct process *parent);
struct thread *target_add_thread(struct target *target, struct process *process, pid_t tid,
                                 const char *name);
void target_end_thread(struct target *target, struct thread *thread);
void target_remove_process(struct target *target, struct process *process);
void target_note_exec(struct process *process);
void thread_rename(struct thread *thread, const char *name);
uint32_t target_live_threads(const struct target *target);

/* The record in a slot, zeroed on first use. */
void *attachment_get(struct attachment *attachment, size_t size, void (*release)(void *));
#define ATTACHED(owner, slot, type, release)                                                       \
	((type *)attachment_get(&(owner)->attachments[slot], sizeof(type), release))
void target_clear_slot(struct target *target, enum slot slot);

struct thread_label thread_label_of(const struct process *process, const struct thread *thread);
/* A thread through which to reach the process: its leader may have ended. */
pid_t process_live_tid(const struct process *process);
