/* Keeps a target up to date from /proc, at a cost that follows only its busy threads. */
#pragma once

#include "ptop/target/target.h"

/* Finds threads and child processes, and drops the threads that have ended. */
void target_scan(struct target *target);
/* The same, when something may have been born and the last scan has been paid for. */
void target_scan_if_due(struct target *target, int64_t now);

/* Updates the process's clock and its threads' times. False once it has been reaped. */
bool process_read_times(struct target *target, struct process *process, bool thorough);
/* Its first and last steps, for a caller that reads the active threads itself in between. */
bool process_read_clock(const struct target *target, struct process *process);
void process_sweep_if_due(struct target *target, struct process *process, int64_t now);

bool thread_read_times(struct thread *thread, int64_t now);
void thread_note_times(struct thread *thread, const struct task_times *times, int64_t now);
uint64_t thread_count_sleeps(const struct thread *thread); /* so far, without ptop's stops */
bool thread_is_active(const struct thread *thread, int64_t now);
