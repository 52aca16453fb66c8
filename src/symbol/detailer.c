#include "ptop/symbol/detailer.h"

#include "ptop/base/clock.h"

#define RECENT_NS (10 * SECOND)

/* The least share of recent time, and the least samples, that make a function worth the work. */
#define HOT_SHARE 0.01
#define HOT_SAMPLES 4
/* The same for the whole of a module whose debug info is costly to open. A system library's is
 * never worth it: its rows have names already, and its lines are seldom the question. */
#define COSTLY_SHARE 0.3
#define COSTLY_SAMPLES 60

struct heat {
	double weight;
	uint32_t samples;
};

struct candidate {
	uint64_t coldness;
	uint32_t location;
};

static uint32_t real_function(const struct catalog *catalog, uint32_t location)
{
	return location_frames(catalog, location)->function;
}

static double measure_heat(const struct catalog *catalog, const struct profile *profile,
                           struct heat *heats)
{
	double sum = 0;
	ARRAY_EACH (slice, profile->slices) {
		if (ARRAY_LAST(profile->slices).end_ns - slice->end_ns > RECENT_NS)
			continue;
		ARRAY_EACH (entry, slice->entries) {
			struct heat *heat = &heats[real_function(
			        catalog, key_low(profile->stacks.nodes.keys.items[entry->node]))];
			if (entry->state == STATE_RUNNING) {
				*heat = (struct heat){heat->weight + entry->weight,
				                      heat->samples + entry->samples};
				sum += entry->weight;
			}
		}
	}
	return sum;
}

static bool exceeds(struct heat heat, double least_weight, uint32_t least_samples)
{
	return heat.weight >= least_weight && heat.samples >= least_samples;
}

/* Cools the functions that are not worth the work. */
static void keep_hot(struct resolver *resolver, struct heat *heats, double sum)
{
	const struct catalog *catalog = &resolver->book.catalog;
	AUTO_FREE struct heat *modules = allocate(catalog->modules.count, sizeof *modules);
	for (uint32_t i = 0; i < catalog->functions.count; i++) {
		modules[catalog->functions.items[i].module].weight += heats[i].weight;
		modules[catalog->functions.items[i].module].samples += heats[i].samples;
	}
	for (uint32_t i = 0; i < catalog->functions.count; i++) {
		uint32_t module = catalog->functions.items[i].module;
		bool deserves_cost = exceeds(modules[module], COSTLY_SHARE * sum, COSTLY_SAMPLES) &&
		                     !module_is_system_library(&catalog->modules.items[module]);
		if (!exceeds(heats[i], HOT_SHARE * sum, HOT_SAMPLES) ||
		    (!deserves_cost && resolver_is_costly(resolver, module)))
			heats[i].weight = 0;
	}
}

static bool detail_hot(const struct detailer *detailer, struct resolver *resolver,
                       const struct profile *profile, int64_t deadline_ns)
{
	const struct catalog *catalog = &resolver->book.catalog;
	AUTO_FREE struct heat *heats = allocate(catalog->functions.count, sizeof *heats);
	double sum = measure_heat(catalog, profile, heats);
	keep_hot(resolver, heats, sum);

	ARRAY(struct candidate) candidates = {0};
	for (uint32_t i = detailer->all_done_below; i < catalog->locations.count; i++) {
		struct heat heat = heats[real_function(catalog, i)];
		if (!catalog->locations.items[i].detailed && heat.weight > 0)
			ARRAY_PUSH(candidates, {(uint64_t)(sum - heat.weight), i});
	}
	ARRAY_SORT(candidates, compare_leading_key);

	uint32_t done = 0, count = candidates.count;
	for (; done < count && now_ns() < deadline_ns; done++)
		resolver_detail(resolver, candidates.items[done].location);
	ARRAY_FREE(candidates);
	return done == count;
}

bool detailer_run(struct detailer *detailer, struct resolver *resolver,
                  const struct profile *profile, int64_t deadline_ns)
{
	resolver->progress[0] = '\0';
	if (profile)
		return detail_hot(detailer, resolver, profile, deadline_ns);

	for (uint32_t i = detailer->all_done_below; i < resolver->book.catalog.locations.count;
	     i++) {
		if (!resolver->book.catalog.locations.items[i].detailed && now_ns() >= deadline_ns)
			return false;
		if (resolver_detail(resolver, i) && i == detailer->all_done_below)
			detailer->all_done_below++;
	}
	return true;
}
