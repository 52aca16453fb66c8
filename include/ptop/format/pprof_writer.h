/* Writing pprof, in stages: the run, its samples, then the names that those have referred to. */
#pragma once

#include "ptop/base/interner.h"
#include "ptop/base/pool.h"
#include "ptop/format/gzip.h"
#include "ptop/format/pprof.h"
#include "ptop/profile/window.h"

struct stack_level {
	uint32_t node;
	uint32_t size; /* of the encoded stack from here to the root */
};

struct pprof_writer {
	const struct window *window;
	struct gzip gzip;
	struct wire profile, record, inner; /* three levels of nesting */
	struct pool pool;
	ARRAY(const char *) strings;
	struct interner locations, functions, modules; /* each id is its number here, plus 1 */
	uint8_t *stack; /* the last one, encoded at the end of its room */
	size_t stack_room;
	ARRAY(struct stack_level) levels; /* its frames, root first */
	ARRAY(struct wire) labels;        /* by thread and state */
	double rounded_away;
};

void pprof_end_record(struct pprof_writer *writer, unsigned field);
void pprof_put_text(struct pprof_writer *writer, struct wire *wire, unsigned field,
                    const char *text);

void pprof_write_samples(struct pprof_writer *writer);
void pprof_write_names(struct pprof_writer *writer);
