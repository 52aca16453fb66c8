/* The ways of having the kernel tell when a process passes an instruction. */
#pragma once

#include "ptop/count/meter.h"
#include "ptop/count/stopwatch.h"
#include "ptop/sample/backend.h"

#define BREAKPOINT_REGISTERS 4

struct probe;

/* A probe's sites in one mapping of one process. */
struct placement {
	struct probe *probe;
	const struct mechanism *mechanism;
	int64_t hit_cost_ns;
	const struct match *match;
	const struct image *image;
	uint64_t bias;
	pid_t pid;
	uint32_t birth, execs; /* the process's */
	bool armed;
	uint64_t armed_at_births;  /* the target's */
	struct observation told;   /* for a mechanism that is told of each hit */
	struct observation unread; /* by the probe */
	void *state;
};

struct mechanism {
	bool uses_registers;
	bool is_inherited; /* by the children that a process forks */
	/* Tries it on ptop itself. Returns what a hit costs, or 0 with the reason. */
	int64_t (*calibrate)(struct failure *why);
	bool (*arm)(struct sampling *sampling, struct placement *placement, struct process *process,
	            struct failure *why);
	void (*read)(struct placement *placement, struct observation *sum); /* adds what is new */
	void (*disarm)(struct placement *placement);
	void (*release)(struct placement *placement); /* may be NULL */
};

extern const struct mechanism breakpoint_mechanism, uprobe_mechanism, tracer_mechanism;

/* Tells a timed probe's stopwatch of a hit. Returns the site that the thread is at, or NULL. */
const struct site *placement_note_passage(struct placement *placement, uint32_t tid,
                                          const struct registers *registers, int64_t time_ns);
void observation_add(struct observation *sum, struct observation thread);

#define CALIBRATION_HITS 64
void calibration_landmark(void);
/* Passes the landmark CALIBRATION_HITS times, and returns the CPU time for each. */
int64_t calibration_run(void);
