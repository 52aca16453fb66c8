/* All the probes of a run, and the registers and mechanisms that they share. It works on the
 * backend's thread; the functions marked as such may be called from any other. */
#pragma once

#include "ptop/sample/probe.h"

enum {
	BY_BREAKPOINTS,
	BY_TRACER,
	BY_UPROBES,
	MECHANISMS
};

struct calibration {
	bool done;
	int64_t hit_cost_ns; /* 0 when the mechanism is not to be had */
	struct failure refusal;
};

struct probe_set {
	struct sampling *sampling;
	ARRAY(struct probe *) list;
	struct calibration calibrations[MECHANISMS];
	bool is_exact;      /* probes never rest */
	bool holds_launch;  /* the tracer holds new code until it has its probes */
	bool is_starting;   /* the launched program has run none of its own code */
	bool wants_shelter; /* the backend is to start again, under shelter_run */
	int64_t published_ns, next_toll_ns;
	int64_t cpu_ns, queued_ns; /* the target's, when last summed */
	double availability;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	ARRAY(struct where) requests;
	struct readings readings;
	bool is_settled;
};

/* `from_birth` says that the target is a launched program, and that sampling starts with it. */
struct probe_set *probe_set_create(struct sampling *sampling, const struct where *wheres,
                                   uint32_t count, bool from_birth, bool is_exact);
void probe_set_destroy(struct probe_set *set);
void probe_set_open(struct probe_set *set);
int64_t probe_set_tick(struct probe_set *set, int64_t now); /* returns when to call again */
/* Call before taking in samples, so that those which hits have caused are known as such. */
void probe_set_update_toll(struct probe_set *set);
/* Call before ended processes are forgotten, since they may have run code that had no probe. */
void probe_set_review(struct probe_set *set);
void probe_set_close(struct probe_set *set, bool for_good);

/* Any thread. Asking again for what is being counted removes it. This takes over the strings. */
void probe_set_toggle(struct probe_set *set, struct where where);
/* Any thread. With `waits`, it returns once every search so far has had its answer. */
void probe_set_describe(struct probe_set *set, struct readings *readings, bool waits);

/* For the tracer. */
bool probe_set_needs_tracer(const struct probe_set *set);
/* Whether the process has every probe, and by means that need no tracer. */
bool probe_set_is_in_place(const struct probe_set *set, const struct process *process);
bool probe_set_awaits_libraries(const struct probe_set *set, bool has_libraries);
bool probe_set_place(struct probe_set *set, struct process *process); /* as probe_place does */
void probe_set_note_start(struct probe_set *set, struct process *process);
void probe_set_note_gap(struct probe_set *set);

/* For probes. */
unsigned probe_set_free_registers(const struct probe_set *set, struct process *process);
/* False with no message when the mechanism will be ready soon. */
bool probe_set_choose_mechanism(struct probe_set *set, struct placement *placement,
                                struct process *process, struct failure *why);
double probe_set_availability(struct probe_set *set);
