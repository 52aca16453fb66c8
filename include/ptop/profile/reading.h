/* What a probe has found: the hits of a function or a line, and the times of a function's calls. */
#pragma once

#include "ptop/base/memory.h"
#include "ptop/base/text.h"

#define MAX_READINGS 16
#define DURATION_CLASSES 48 /* class n holds the calls from 2^n up to 2^(n+1) ns */

/* Saved files hold these numbers. */
enum reading_kind {
	READING_SOUGHT,  /* the debug info is being searched */
	READING_ABSENT,  /* nothing that has been loaded has the name */
	READING_REFUSED, /* the note says why */
	READING_EXACT,
	READING_ESTIMATE,
	READING_AT_LEAST,
	READING_KINDS
};

struct call_times {
	uint64_t finished, unfinished;
	int64_t p50_ns, p99_ns, max_ns;
	int64_t resolution_ns; /* shorter times are lost in the probes' own */
	uint64_t classes[DURATION_CLASSES];
};

/* Its strings are clean text. */
struct reading {
	char where[1024]; /* as it was asked for */
	char name[1024];  /* of the function; empty for a line */
	char file[1024];  /* with line: the line, or the function's declaration; may be empty */
	uint32_t line;
	char note[1024];
	enum reading_kind kind;
	bool timed;
	bool doubtful; /* the machine code may count otherwise than the source would */
	uint32_t places;
	double hits, error; /* the 95% interval of an estimate */
	int64_t from_ns, to_ns;
	double weight_per_hit; /* the profile's, callees included; 0 when it is not known */
	struct call_times times;
};

struct readings {
	ARRAY(struct reading) list;
};

struct catalog;
struct snapshot;

static inline bool reading_has_hits(const struct reading *reading)
{
	return reading->kind >= READING_EXACT;
}

/* The class of the resolution also holds all that is shorter. */
int64_t call_times_class_start_ns(const struct call_times *times, unsigned class);
double reading_rate_hz(const struct reading *reading);
bool reading_is_of_function(const struct reading *reading, const struct catalog *catalog,
                            uint32_t function);
bool reading_is_of_line(const struct reading *reading, const struct catalog *catalog, uint32_t file,
                        uint32_t line);
/* Whether it is of that line, or of a function that is declared there. */
bool reading_is_at(const struct reading *reading, const struct catalog *catalog, uint32_t file,
                   uint32_t line);
/* Works out each reading's weight_per_hit. */
void readings_weigh(struct snapshot *snapshot);
