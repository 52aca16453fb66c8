/* Names stay bounded and right while generated code never repeats. */
#include "ptop/base/clock.h"
#include "ptop/image/sweep.h"
#include "ptop/profile/profile.h"
#include "ptop/symbol/jit_map.h"
#include "ptop/symbol/reclaimer.h"

#include "unit.h"

#include <stdio.h>
#include <string.h>

#define PAIRS 30000

struct run {
	struct image_set images;
	const struct image *jit;
	struct resolver resolver;
	struct reclaimer reclaimer;
	struct profile profile;
};

/* Caller N calls callee N, and nothing else does. */
static void start_run(struct run *run)
{
	FILE *map = fopen("pairs.map", "w");
	for (unsigned pair = 0; pair < PAIRS; pair++)
		fprintf(map, "%x 1 callee %u\n%x 1 caller %u\n", 2 * pair, pair, 2 * pair + 1,
		        pair);
	fclose(map);
	*run = (struct run){0};
	image_set_init(&run->images, NULL);
	run->jit = image_set_add_jit(&run->images, NULL, "pairs.map");
	resolver_init(&run->resolver, &run->images);
	profile_init(&run->profile, (struct profile_limits){2000, 2000, 10});
}

static void end_run(struct run *run)
{
	reclaimer_deinit(&run->reclaimer);
	profile_deinit(&run->profile);
	resolver_deinit(&run->resolver);
	image_set_deinit(&run->images);
}

static void add_pairs(struct run *run, uint64_t first, uint64_t end)
{
	struct stacks *stacks = &run->profile.stacks;
	for (uint64_t pair = first; pair < end; pair++) {
		struct address frames[] = {{2 * pair, run->jit->module},
		                           {2 * pair + 1, run->jit->module}};
		resolver_pin_all(&run->resolver, frames, 2);
		profile_add(&run->profile,
		            &(struct sample){.weight = MILLISECOND, .depth = 2, .frames = frames});
		ARRAY_EACH (location, stacks->new_locations)
			resolver_set_location(&run->resolver, *location,
			                      stacks->addresses.items[*location]);
		stacks->new_locations.count = 0;
		reclaimer_run(&run->reclaimer, &run->resolver, stacks);
	}
}

static struct snapshot *take_snapshot(struct run *run)
{
	struct snapshot *snapshot = snapshot_create();
	profile_export(&run->profile, SECOND, &snapshot->counts);
	catalog_copy(&snapshot->catalog, &run->resolver.book.catalog);
	return snapshot;
}

static unsigned long pair_of(const struct snapshot *snapshot, uint32_t node, const char *kind)
{
	const struct catalog *catalog = &snapshot->catalog;
	uint32_t location = snapshot->counts.nodes.items[node].location;
	const char *name =
	        catalog->functions.items[location_frames(catalog, location)->function].name;
	assert_memory_equal(name, kind, strlen(kind));
	return strtoul(name + strlen(kind), NULL, 10);
}

static void assert_pairs(const struct snapshot *snapshot, unsigned below, unsigned samples)
{
	double weight = 0;
	ARRAY_EACH (entry, snapshot->counts.entries) {
		unsigned long pair = pair_of(snapshot, entry->node, "callee");
		assert_in_range(pair, 0, below - 1);
		assert_int_equal(pair_of(snapshot, snapshot->counts.nodes.items[entry->node].parent,
		                         "caller"),
		                 pair);
		weight += entry->weight;
	}
	assert_int_equal((int64_t)weight, samples * MILLISECOND);
}

TEST(names_stay_bounded_and_a_held_snapshot_keeps_its_own)
{
	struct run run;
	start_run(&run);
	add_pairs(&run, 0, 500);
	struct snapshot *held = take_snapshot(&run);
	reclaimer_lend(&run.reclaimer, held);
	add_pairs(&run, 500, PAIRS);
	add_pairs(&run, 0, 5000); /* forgotten code runs again */

	struct snapshot *latest = take_snapshot(&run), *renamed = snapshot_rename(held, latest);
	assert_in_range(latest->catalog.locations.count, 1, 8000);
	assert_in_range(latest->catalog.functions.count, 1, 8000);
	assert_in_range(latest->catalog.frames.count, 1, 8000);
	assert_pairs(latest, PAIRS, PAIRS + 5000);
	assert_pairs(held, 500, 500);
	assert_pairs(renamed, 500, 500);
	snapshot_release(renamed);
	snapshot_release(latest);
	snapshot_release(held);
	end_run(&run);
}

TEST(ever_new_processes_share_few_jit_modules)
{
	struct run run;
	start_run(&run);
	for (int process = 0; process < 2000; process++) {
		bool has_map = process % 3;
		const struct image *image =
		        image_set_add_jit(&run.images, NULL, has_map ? "pairs.map" : "missing.map");
		assert_in_range(image->module, MODULE_FIRST_MAPPED, 200);
		if (process % 100 == 0)
			assert_int_equal(
			        resolver_pin(&run.resolver, (struct address){0, image->module})
			                        .elf_addr != NONE,
			        has_map);
		if (sweep_is_due(&run.images))
			sweep_images(&run.images);
		reclaimer_take_retired(&run.reclaimer, &run.images);
		reclaimer_run(&run.reclaimer, &run.resolver, &run.profile.stacks);
	}
	end_run(&run);
}

TEST(a_perf_map_keeps_only_the_newest_line_for_each_address)
{
	enum {
		SPACE = 300,
		LONGEST = 40
	};
	struct random random = random_seeded(1);
	struct image image = {.map_path = "reused.map"};
	struct jit_map map = {0};
	long newest[SPACE + LONGEST] = {0};
	FILE *file = fopen(image.map_path, "w");
	for (long line = 1; line <= 2000; line++) {
		int64_t start = random_between(&random, 0, SPACE);
		int64_t size = random_between(&random, 1, LONGEST);
		fprintf(file, "%lx %lx %ld\n", start, size, line);
		for (int64_t i = 0; i < size; i++)
			newest[start + i] = line;
		if (line > 20 && line % 100)
			continue;

		fflush(file);
		map.read_at_ns = 0;
		for (uint64_t address = 0; address < LENGTH(newest); address++) {
			const struct jit_name *name = jit_map_find(&map, &image, address);
			assert_int_equal(name ? strtol(name->text, NULL, 10) : 0, newest[address]);
		}
		assert_in_range(map.ranges.count, 1, LENGTH(newest));
	}
	fclose(file);
	jit_map_deinit(&map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(names_stay_bounded_and_a_held_snapshot_keeps_its_own),
	        cmocka_unit_test(ever_new_processes_share_few_jit_modules),
	        cmocka_unit_test(a_perf_map_keeps_only_the_newest_line_for_each_address),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
