#include "ptop/sample/probe.h"

#include "ptop/base/clock.h"
#include "ptop/sample/follow.h"
#include "ptop/sample/placements.h"
#include "ptop/sample/probe_set.h"
#include "ptop/target/mappings.h"
#include "ptop/target/scan.h"

#include <string.h>

#define REVIEW_NS (SECOND / 4)
#define SEARCH_POLL_NS (4 * MILLISECOND)

struct probe *probe_create(struct probe_set *set, struct where where, bool from_birth)
{
	struct probe *probe = NEW(struct probe);
	*probe =
	        (struct probe){.set = set,
	                       .locator = {.where = where, .images = set->sampling->target->images},
	                       .from_birth = from_birth,
	                       .searching = true,
	                       .armed = true};
	perf_rings_init(&probe->rings);
	if (where.timed && !where.name)
		probe->locator.refusal =
		        string_copy("a line has no return; count it, or time its function");
	return probe;
}

bool probe_is_refused(const struct probe *probe)
{
	return probe->locator.refusal || (!probe->started && probe->trouble.message[0]);
}

static bool is_over(const struct probe *probe)
{
	return probe_is_refused(probe) || meter_is_too_hot(&probe->meter);
}

void probe_note_loss(struct probe *probe)
{
	probe->lost_passages = true;
	stopwatch_interrupt(&probe->stopwatch, false);
}

/* A placement is late when its code may already have run unwatched. */
static void place_in(struct probe *probe, struct process *process, bool is_held)
{
	if (process->awaits_exec || !locator_study(&probe->locator, &process->map)) {
		probe->searching = true;
		return;
	}
	bool is_late = !is_held &&
	               (probe->started ? probe->armed : probe->from_birth || probe->was_absent);
	if (!probe_is_refused(probe) && placements_add(probe, process) && is_late)
		probe->has_gaps = true;
}

static void start_if_placed(struct probe *probe)
{
	if (probe->started || !probe->placements.count)
		return;
	probe->started = true;
	probe->read_ns = now_ns();
	meter_start(&probe->meter, probe->set->is_exact, probe->read_ns);
}

bool probe_place(struct probe *probe, struct process *process)
{
	if (is_over(probe))
		return true;
	placements_drop_stale(probe);
	probe->searching = false;
	place_in(probe, process, true);
	start_if_placed(probe);
	return !probe->searching;
}

void probe_review(struct probe *probe, int64_t now)
{
	if (is_over(probe))
		return;
	struct sampling *sampling = probe->set->sampling;
	probe->reviewed_ns = now;
	probe->searching = false;
	/* A child that is known only later would be taken to have inherited what is armed now. */
	if (!probe->started && !probe->locator.searching)
		target_scan(sampling->target);
	EACH_PROCESS (process, sampling->target)
		if (!process->awaits_exec &&
		    (sampling->polls_maps || !process->map.mappings.count) &&
		    now - process->map_read_at_ns >= REVIEW_NS)
			mappings_read(sampling->target, process);

	placements_drop_stale(probe);
	EACH_PROCESS (process, sampling->target)
		if (!probe->armed || !follow_will_hold(sampling, process, probe->from_birth))
			place_in(probe, process, false);
	probe->searching |= probe->set->wants_shelter;
	start_if_placed(probe);
	probe->was_absent |= !probe->started && !probe->searching;
}

static void begin_watch(struct probe *probe, int64_t now)
{
	probe_review(probe, now);
	placements_arm(probe);
	meter_charge(&probe->meter, placements_take(probe).hits);
	stopwatch_interrupt(&probe->stopwatch, false);
	int64_t armed_ns = now_ns();
	probe->effort_ns = armed_ns - now;
	meter_begin_watch(&probe->meter, armed_ns);
}

static void end_watch(struct probe *probe)
{
	int64_t start_cpu_ns = own_cpu_ns(), now = now_ns();
	struct observation seen = placements_take(probe);
	int64_t spent_ns = own_cpu_ns() - start_cpu_ns;
	meter_end_watch(&probe->meter, seen, probe_set_availability(probe->set),
	                spent_ns + probe->effort_ns, &probe->set->sampling->random, now);
	probe->read_ns = now;
	probe->effort_ns = 0;
	if (meter_is_too_hot(&probe->meter))
		placements_drop_all(probe);
	else if (probe->meter.watch_start_ns > now)
		placements_disarm(probe);
}

int64_t probe_tick(struct probe *probe, int64_t now)
{
	if (is_over(probe))
		return NEVER;
	if (probe->started && probe->armed && now >= probe->meter.watch_end_ns)
		end_watch(probe);
	else if (probe->started && !probe->armed && now >= probe->meter.watch_start_ns)
		begin_watch(probe, now);

	int64_t pause_ns = probe->searching ? SEARCH_POLL_NS : REVIEW_NS;
	if (now - probe->reviewed_ns >= pause_ns)
		probe_review(probe, now);
	int64_t review_ns = probe->reviewed_ns + (probe->searching ? SEARCH_POLL_NS : REVIEW_NS);
	return !probe->started ? review_ns
	                       : MIN(review_ns, probe->armed ? probe->meter.watch_end_ns
	                                                     : probe->meter.watch_start_ns);
}

void probe_lift(struct probe *probe, bool for_good)
{
	/* A slice that is cut short says too little. */
	bool is_watching = probe->started && probe->armed && !is_over(probe);
	bool is_whole = is_watching && probe->meter.watch_start_ns == probe->meter.cycle_start_ns;
	if (is_whole)
		end_watch(probe);
	placements_drop_all(probe);
	probe->unread = (struct observation){0};
	stopwatch_interrupt(&probe->stopwatch, for_good && is_whole);
	probe->has_gaps |= !for_good && is_whole;
	probe->reviewed_ns = 0;
	perf_rings_clear(&probe->rings);
}

void probe_destroy(struct probe *probe)
{
	probe_lift(probe, true);
	locator_deinit(&probe->locator);
	stopwatch_deinit(&probe->stopwatch);
	perf_rings_deinit(&probe->rings);
	ARRAY_FREE(probe->placements);
	free(probe);
}

static void copy_clean(char *to, size_t size, const char *text)
{
	AUTO_FREE char *clean = text_clean(text ? text : "");
	text_copy(to, size, clean);
}

static void add_note(struct reading *reading, const char *text)
{
	size_t used = strlen(reading->note);
	AUTO_FREE char *joined =
	        string_format("%s%s%s", reading->note, used && *text ? " " : "", text);
	copy_clean(reading->note, sizeof reading->note, joined);
}

static void add_trouble(struct reading *reading, const struct failure *why)
{
	AUTO_FREE char *text = failure_text(why);
	add_note(reading, text);
}

static void read_hits(const struct probe *probe, struct reading *reading)
{
	int64_t start_ns = probe->set->sampling->ledger.start_ns;
	reading->from_ns = MAX(probe->meter.began_ns - start_ns, 0);
	reading->to_ns = probe->read_ns - start_ns;
	reading->places = probe->places;
	reading->times = stopwatch_read(&probe->stopwatch);
	meter_read(&probe->meter, probe->read_ns, reading);

	if (meter_is_too_hot(&probe->meter))
		add_note(reading,
		         "Too hot to count without slowing the program, so the probe has been "
		         "removed. A batch launch with --count is exact.");
	else if (reading->kind == READING_AT_LEAST)
		add_note(reading, "At times it was too hot for a slice to resolve.");
	else if (reading->kind == READING_ESTIMATE)
		add_note(reading, reading->timed
		                          ? "Watched in random slices, which miss calls longer "
		                            "than 10 ms. A batch launch is exact."
		                          : "Counted in random slices. A batch launch is exact.");
	if (reading->timed && probe->set->calibrations[BY_TRACER].hit_cost_ns)
		add_note(reading,
		         "Timed through ptrace, so the times include any wait for the tracer.");
	if (probe->lost_passages)
		add_note(reading, "Some calls came too fast to be timed.");
	if (probe->has_gaps) {
		reading->kind = READING_AT_LEAST;
		reading->hits = MAX(reading->hits - reading->error, 0);
		reading->error = 0;
		add_note(reading, probe->trouble.message[0]
		                          ? "Some processes or libraries go uncounted:"
		                          : "Some code ran while no probe was in it.");
		add_trouble(reading, &probe->trouble);
	}
}

static void add_doubts(struct reading *reading, const struct locator *locator)
{
	const char *caveat = locator->chosen ? locator->chosen->caveat : NULL;
	reading->doubtful = caveat || locator->rival;
	add_note(reading, caveat ? caveat : "");
	if (locator->rival) {
		AUTO_FREE char *text = string_format("It also fits %s, which was loaded later and "
		                                     "is left out; give that to count it.",
		                                     locator->rival);
		add_note(reading, text);
	}
}

void probe_read(const struct probe *probe, struct reading *reading)
{
	const struct locator *locator = &probe->locator;
	const struct match *match = locator->chosen;
	*reading = (struct reading){.timed = locator->where.timed};
	copy_clean(reading->where, sizeof reading->where, locator->where.text);
	if (match) {
		copy_clean(reading->name, sizeof reading->name, match->name);
		copy_clean(reading->file, sizeof reading->file, match->file);
		reading->line = match->line;
	}

	if (probe_is_refused(probe)) {
		reading->kind = READING_REFUSED;
		add_note(reading, locator->refusal ? locator->refusal : "");
		add_trouble(reading, &probe->trouble);
	} else if (!probe->started) {
		reading->kind = probe->searching ? READING_SOUGHT : READING_ABSENT;
	} else {
		add_doubts(reading, locator);
		read_hits(probe, reading);
	}
}
