/* What the tracer does for probes. It follows a process's threads, children and execs, and holds
 * each still until its probes are in place, and keeps their debug registers set: on the
 * dynamic linker, to hear of new libraries, and on the sites of tracer_mechanism. */
#pragma once

#include "ptop/sample/backend.h"
#include "ptop/sample/stopped.h"

/* For a stopped thread that ptop has not seized: one that a followed thread has just started. */
struct thread *follow_adopt(struct sampling *sampling, pid_t tid);
/* Each of these takes a stopped thread. */
void follow_note_exec(struct sampling *sampling, struct thread *thread);
void follow_note_threads(struct sampling *sampling, struct process *process);
/* False when the signal that it has stopped for is not a hit. */
bool follow_claim_signal(struct sampling *sampling, struct thread *thread, int signal,
                         const struct stopped *stopped);
/* Whether it is to stay in its stop while debug info is searched. Ask again until it is not. */
bool follow_keeps_waiting(struct sampling *sampling, struct thread *thread);
bool follow_is_up_to_date(const struct sampling *sampling, struct thread *thread);
/* Brings its registers up to date, and returns whether it has to stay traced. */
bool follow_adjust(struct sampling *sampling, struct thread *thread);
void follow_let_go(struct process *process); /* until its next exec */

bool follow_start(struct sampling *sampling, struct process *process); /* one that awaits exec */
/* Whether the process will be held before it runs new code. Libraries are awaited only for probes
 * that came with the launch. */
bool follow_will_hold(const struct sampling *sampling, struct process *process, bool from_birth);
/* The registers that it has set aside in the process, where perf_event cannot use them. */
unsigned follow_reserved_registers(struct process *process);
/* While closing: brings about the stops that clearing needs. Returns whether any is left. */
bool follow_prompt_clearing(struct sampling *sampling, int64_t waited_ns);
