/* The tracing that stops and timers share. A thread is traced only for the moment of a sample,
 * unless it has a timer, whose signals need a tracer to catch them. New tasks are found in /proc,
 * and start life untraced. Only probes have threads followed: see follow.h. */
#pragma once

#include "ptop/sample/backend.h"
#include "ptop/sample/jitter.h"
#include "ptop/sample/seizer.h"
#include "ptop/sample/stop_weight.h"

struct tracee {
	bool seized;
	bool interrupted;     /* a stop has been asked for */
	bool parked, listens; /* it is kept in a stop for probes; that is a job's stop */
	int64_t interval_ns;  /* the time that the stop stands for; 0 when it is no sample */
	struct task_times asked_times; /* the thread's, when the stop was asked for */
	int64_t refused_until_ns, refusal_ns;
	int64_t seen_at_ns, seen_cpu_ns; /* at the last visit */
	uint64_t asleep_at_run;          /* when a visit last found it asleep */
	struct stop_weights weights;
	uint32_t adopted_above; /* bytes of stack that another backend can copy, or 0 */
	uint32_t shallow_stops;
	int timer_signal; /* 0 when it has no timer */
	int timer_id;
	int64_t timer_period_ns;
	int64_t wanted_period_ns; /* 0 for no timer */
	int64_t rest_until_ns, rest_ns;
	int64_t exec_cpu_ns; /* a new program gets time to install its signal handlers */
};

struct tracer {
	int descriptor; /* readable when a tracee may have stopped */
	bool stops_all, uses_timers;
	struct seizer seizer;
	uint32_t adopted, parked;
	int64_t ticked_ns; /* when the last tick began */
	int64_t late_ns;   /* by how much, until a thread has been found to blame */
	uint32_t visits;
	uint64_t timers_made;
	struct jitter clock;
};

struct tracee *tracee_of(struct thread *thread);

void tracer_open(struct sampling *sampling);
/* Deletes timers. Threads that are still traced go free when the calling thread ends. */
void tracer_close(struct sampling *sampling);
bool tracer_check_permission(const struct target *target, struct failure *why);

bool tracer_interrupt(struct tracer *tracer, struct thread *thread, int64_t now);
bool tracer_awaits_stop(struct thread *thread);
void tracer_handle_stops(struct sampling *sampling);
int64_t tracer_retry_parked(struct sampling *sampling, int64_t now); /* returns when to again */
