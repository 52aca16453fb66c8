/* One request to count or to time, across all the target's processes. */
#pragma once

#include "ptop/count/locator.h"
#include "ptop/sample/mechanism.h"
#include "ptop/sample/perf_rings.h"

struct probe {
	struct probe_set *set;
	struct locator locator;
	ARRAY(struct placement *) placements;
	struct perf_rings rings; /* for timing by breakpoints */
	struct meter meter;
	struct stopwatch stopwatch;
	struct observation unread; /* of placements that are gone */
	int64_t effort_ns;         /* that arming took */
	int64_t reviewed_ns, read_ns;
	uint32_t places;
	bool from_birth; /* it is to count a launched program's whole run */
	bool was_absent; /* whatever fits it now has been loaded since it was asked for */
	bool searching, started, armed;
	bool has_gaps, lost_passages;
	struct failure trouble; /* why it was refused, or has gaps; else an empty message */
};

struct probe *probe_create(struct probe_set *set, struct where where, bool from_birth);
void probe_destroy(struct probe *probe);
bool probe_is_refused(const struct probe *probe);

/* Returns when to call again. */
int64_t probe_tick(struct probe *probe, int64_t now);
/* Places it in the code that the target has gained. */
void probe_review(struct probe *probe, int64_t now);
/* Places it in a process that is being held still. False while the search for it goes on. */
bool probe_place(struct probe *probe, struct process *process);
/* Takes it out of the target, for good or for a while. */
void probe_lift(struct probe *probe, bool for_good);
void probe_note_loss(struct probe *probe);
void probe_read(const struct probe *probe, struct reading *reading);
