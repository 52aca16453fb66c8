#include "ptop/count/meter.h"

#include "ptop/base/clock.h"

#include <math.h>

#define BUDGET 0.035 /* of the target's time, by a cost that is measured with warm caches */
#define MOST_CREDIT_NS (40 * MILLISECOND)
#define SHORTEST_WATCH_NS (2 * MILLISECOND)
#define SLICE_NS (10 * MILLISECOND)
#define LONGEST_CYCLE_NS (5 * SECOND)
#define WATCH_PER_EFFORT 20
#define SWAMPED 0.45 /* from this slowdown on, a slice shows the probe's pace, not the target's */
#define SWAMPED_SLICES_TO_GIVE_UP 3

/* Even if it did nothing but hit the probe, the target would not overdraw its credit. */
static void plan_whole_cycle(struct meter *meter, int64_t effort_ns)
{
	int64_t length_ns = meter->never_rests ? MOST_CREDIT_NS : meter->credit_ns;
	meter->watch_start_ns = meter->cycle_start_ns;
	meter->watch_end_ns = meter->cycle_end_ns =
	        meter->cycle_start_ns +
	        MAX(MAX(length_ns, SHORTEST_WATCH_NS), WATCH_PER_EFFORT * effort_ns);
}

static void plan_slice(struct meter *meter, int64_t effort_ns, struct random *random)
{
	int64_t slice_ns = MAX(SLICE_NS, effort_ns);
	double owed_ns = (double)slice_ns * meter->slowdown - (double)meter->credit_ns;
	int64_t length_ns = MAX(MIN((int64_t)(owed_ns / BUDGET), LONGEST_CYCLE_NS),
	                        MAX(slice_ns * 5 / 4, WATCH_PER_EFFORT * effort_ns));
	meter->cycle_end_ns = meter->cycle_start_ns + length_ns;
	meter->watch_start_ns =
	        meter->cycle_start_ns + random_between(random, 1, length_ns - slice_ns);
	meter->watch_end_ns = meter->watch_start_ns + slice_ns;
}

void meter_start(struct meter *meter, bool never_rests, int64_t now)
{
	*meter = (struct meter){.never_rests = never_rests,
	                        .hit_cost_ns = meter->hit_cost_ns,
	                        .credit_ns = MOST_CREDIT_NS / 2,
	                        .began_ns = now,
	                        .cycle_start_ns = now};
	plan_whole_cycle(meter, 0);
}

void meter_begin_watch(struct meter *meter, int64_t now)
{
	meter->watch_end_ns += now - meter->watch_start_ns;
	meter->watch_start_ns = now;
}

/* A target that keeps its own pace made as many calls as it would have; one that runs flat out
 * made fewer, by the time that the probe took. The truth lies between. */
static void add_slice(struct meter *meter, double count, double watched_ns, double cycle_ns)
{
	double rate = count / watched_ns, step = rate - meter->last_rate;
	meter->low += rate * cycle_ns;
	meter->high += rate * cycle_ns / (1 - MIN(meter->slowdown, SWAMPED));
	meter->variance += step * step / 2 * cycle_ns * (cycle_ns - watched_ns);
	meter->slices++;
	if (count != 0)
		meter->swamped_slices = meter->slowdown >= SWAMPED ? meter->swamped_slices + 1 : 0;
	meter->was_swamped |= meter->swamped_slices > 0;
}

static void add_watch(struct meter *meter, struct observation seen, double availability,
                      int64_t now)
{
	double count = (double)seen.count, watched_ns = (double)MAX(now - meter->watch_start_ns, 1);
	double usable_ns = MAX(watched_ns * availability, (double)seen.running_ns);
	meter->slowdown = MIN((double)seen.busiest * (double)meter->hit_cost_ns / usable_ns, 1);
	meter->seen += count;
	if (meter->watch_start_ns == meter->cycle_start_ns) {
		meter->cycle_end_ns = now;
		meter->low += count;
		meter->high += count;
	} else {
		meter->cycle_end_ns = MAX(meter->cycle_end_ns, now);
		add_slice(meter, count, watched_ns,
		          (double)(meter->cycle_end_ns - meter->cycle_start_ns));
	}
	meter->last_rate = count / watched_ns;

	double earned_ns = BUDGET * (double)(meter->cycle_end_ns - meter->cycle_start_ns);
	meter->credit_ns =
	        MIN(meter->credit_ns + (int64_t)(earned_ns - meter->slowdown * watched_ns),
	            MOST_CREDIT_NS);
}

void meter_end_watch(struct meter *meter, struct observation seen, double availability,
                     int64_t effort_ns, struct random *random, int64_t now)
{
	add_watch(meter, seen, availability, now);
	meter->cycle_start_ns = meter->cycle_end_ns;
	/* Once in slices, it takes savings to go back, or the two would alternate. */
	int64_t needed_ns = meter->slices ? MOST_CREDIT_NS / 4 : 0;
	if (meter->never_rests || meter->credit_ns > needed_ns) {
		plan_whole_cycle(meter, meter->cycle_end_ns == now ? effort_ns : 0);
	} else {
		/* A burst that the probe held back will run its course before the slice. */
		meter->was_swamped |= meter->slowdown >= SWAMPED;
		plan_slice(meter, effort_ns, random);
	}
}

void meter_charge(struct meter *meter, uint64_t hits)
{
	meter->credit_ns -= (int64_t)hits * meter->hit_cost_ns;
}

bool meter_is_too_hot(const struct meter *meter)
{
	return meter->swamped_slices >= SWAMPED_SLICES_TO_GIVE_UP;
}

void meter_read(const struct meter *meter, int64_t until_ns, struct reading *reading)
{
	reading->kind = READING_EXACT;
	reading->hits = MAX(meter->seen, 0);
	if (!meter->slices)
		return;

	double scale = (double)(until_ns - meter->began_ns) /
	               (double)(meter->cycle_start_ns - meter->began_ns);
	double chance = 1.96 * sqrt(meter->variance);
	reading->kind = meter->was_swamped ? READING_AT_LEAST : READING_ESTIMATE;
	double hits = meter->was_swamped ? meter->low - chance : (meter->low + meter->high) / 2;
	reading->hits = MAX(round(scale * hits), reading->hits);
	if (!meter->was_swamped)
		reading->error = round(scale * (chance + (meter->high - meter->low) / 2));
}
