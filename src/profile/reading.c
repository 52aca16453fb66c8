#include "ptop/profile/reading.h"

#include "ptop/base/clock.h"
#include "ptop/profile/tally.h"

#include <string.h>

#define FEWEST_SAMPLES 12

int64_t call_times_class_start_ns(const struct call_times *times, unsigned class)
{
	int64_t start_ns = INT64_C(1) << class;
	return start_ns <= times->resolution_ns ? 0 : start_ns;
}

double reading_rate_hz(const struct reading *reading)
{
	int64_t span_ns = reading->to_ns - reading->from_ns;
	return span_ns > 0 ? reading->hits / seconds_from_ns(span_ns) : 0;
}

bool reading_is_at(const struct reading *reading, const struct catalog *catalog, uint32_t file,
                   uint32_t line)
{
	if (file == NONE || line != reading->line)
		return false;
	AUTO_FREE char *path = text_clean(catalog->files.items[file]);
	/* A function is known by its name too, and its header by many paths. */
	return reading->name[0] ? strcmp(text_basename(path), text_basename(reading->file)) == 0
	                        : strcmp(path, reading->file) == 0;
}

bool reading_is_of_function(const struct reading *reading, const struct catalog *catalog,
                            uint32_t number)
{
	const struct function *function = &catalog->functions.items[number];
	return reading->name[0] &&
	       strncmp(function->name, reading->name, sizeof reading->name - 1) == 0 &&
	       (function->file == NONE || !reading->file[0] ||
	        reading_is_at(reading, catalog, function->file, function->line));
}

bool reading_is_of_line(const struct reading *reading, const struct catalog *catalog, uint32_t file,
                        uint32_t line)
{
	return !reading->name[0] && reading_is_at(reading, catalog, file, line);
}

struct counted {
	const struct reading *reading;
	const struct catalog *catalog;
};

/* All the instances of a template count together, whatever their names. */
static uint64_t counted_key(const struct step *step, const void *context)
{
	const struct reading *reading = ((const struct counted *)context)->reading;
	const struct catalog *catalog = ((const struct counted *)context)->catalog;
	const struct frame *frame = step->frame;
	const struct function *function = &catalog->functions.items[frame->function];
	bool is_instance = reading->name[0] && !strchr(reading->name, '<') &&
	                   reading_is_at(reading, catalog, function->file, function->line);
	return is_instance || reading_is_of_function(reading, catalog, frame->function) ||
	                       reading_is_of_line(reading, catalog, frame->file, frame->line)
	               ? 0
	               : TALLY_SKIP;
}

static double weigh(struct snapshot *snapshot, const struct reading *reading)
{
	struct window *window = window_create(
	        snapshot, (struct lens){.from_ns = reading->from_ns, .to_ns = reading->to_ns});
	struct counted counted = {reading, window->catalog};
	AUTO_TALLY struct tally tally =
	        tally_create(window, (struct tally_rule){counted_key, &counted, true});
	struct cost cost = tally_find(&tally, 0).total;
	double sampled_hits =
	        reading_rate_hz(reading) *
	        (double)(MIN(reading->to_ns, snapshot->counts.end_ns) - reading->from_ns) / SECOND;
	bool is_known =
	        sampled_hits > 0 && cost.weight * cost.weight > FEWEST_SAMPLES * cost.square;
	window_destroy(window);
	return is_known ? cost.weight / sampled_hits : 0;
}

void readings_weigh(struct snapshot *snapshot)
{
	ARRAY_EACH (reading, snapshot->readings.list)
		if (reading->kind == READING_EXACT || reading->kind == READING_ESTIMATE)
			reading->weight_per_hit = weigh(snapshot, reading);
}
