/* The one thing that every backend produces: a thread, a stack, a state and a weight. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define TASK_NAME_SIZE 16

/* Module numbers with a fixed meaning. The rest are mapped files and JIT areas. */
enum {
	MODULE_MARKERS, /* elf_addr is an enum marker */
	MODULE_WAITS,   /* elf_addr is the wait_number of the call that a thread sleeps in */
	MODULE_KERNEL,
	MODULE_FIRST_MAPPED,
};

/* Frames that stand for something other than code. */
enum marker {
	MARKER_CUT,
	MARKER_UNKNOWN,
	MARKER_KERNEL,
	MARKER_LOST,
	MARKER_SHORT_LIVED,
	MARKER_NOT_STOPPED,
	MARKER_NOT_SAMPLED,
	MARKER_RUNNABLE,
	MARKER_DISK,
	MARKER_STOPPED,
	MARKER_BLOCKED,
	MARKER_PROBES,
	MARKER_COUNT,
};

const char *marker_name(enum marker marker);
/* Why the row is there, and what would show its time. */
const char *marker_explanation(enum marker marker);

/* A caller's address is one byte before its return address, so that it lies in the call. */
struct address {
	uint64_t elf_addr;
	uint32_t module;
};

enum thread_state {
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_BLOCKED,
};

struct thread_label {
	pid_t pid;
	pid_t tid;      /* 0 stands for threads that have ended */
	uint32_t birth; /* tells apart processes that had one pid; 0 when unknown */
	char name[TASK_NAME_SIZE];
	char process_name[TASK_NAME_SIZE];
	char state; /* the letter that /proc gives, X once it has ended; 0 when unknown */
};

struct sample {
	int64_t time_ns; /* since sampling began */
	int64_t weight;
	/* Nonzero when the weight was read from a clock: it is then as sure as samples of this size
	 * would be, and does not count as a sample. */
	int64_t grain;
	struct thread_label thread;
	enum thread_state state;
	uint32_t depth;
	const struct address *frames; /* leaf first */
};
