#include "toy.h"
#include "unit.h"

#include "ptop/profile/call_tree.h"
#include "ptop/profile/diff.h"
#include "ptop/profile/query.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define assert_close(got, wanted) assert_float_equal((float)(got), (float)(wanted), 1e-4F)
#define DAY (SECOND * 24 * 3600)

static struct window *look(const struct profile *profile, int64_t end_ns, struct lens lens)
{
	struct snapshot *snapshot = toy_snapshot(profile, end_ns);
	struct window *window = window_create(snapshot, lens);
	snapshot_release(snapshot);
	return window;
}

static struct tally_row row_of(const struct window *window, enum toy_function function)
{
	AUTO_TALLY struct tally functions = query_functions(window);
	return tally_find(&functions, function);
}

static double share_of(const struct profile *profile, int64_t end_ns, struct lens lens,
                       enum toy_function function)
{
	struct window *window = look(profile, end_ns, lens);
	double share = window_percent(window, row_of(window, function).total.weight);
	window_destroy(window);
	return share;
}

static void add_at(struct profile *profile, int64_t time_ns, enum toy_place place)
{
	toy_add(profile, (struct toy_sample){.time_ns = time_ns}, TOY_STACK(AT_START, place));
}

TEST(recursion_counts_once_in_functions_lines_and_trees)
{
	struct profile profile;
	profile_init(&profile, PROFILE_SCREEN_LIMITS);
	toy_add(&profile, (struct toy_sample){0},
	        TOY_STACK(CALLS_WALK, WALK_CALLS_WALK, WALK_CALLS_VISIT, VISIT_CALLS_WALK,
	                  WALK_CALLS_WALK, AT_WALK));
	add_at(&profile, 0, AT_RENDER);
	struct window *window = look(&profile, SECOND, (struct lens){0});

	AUTO_TALLY struct tally lines = query_lines(window, NONE);
	AUTO_TALLY struct tally callers = query_callers(window, TOY_WALK);
	assert_close(window_percent(window, row_of(window, TOY_WALK).total.weight), 50);
	assert_close(window_percent(window, tally_find(&lines, key_pair(0, 33)).total.weight), 50);
	assert_close(window_percent(window, tally_find(&callers, TOY_WALK).total.weight), 50);

	struct call_tree tree = call_tree_top_down(window);
	int walks = 0;
	ARRAY_EACH (node, tree.nodes)
		walks += node->function == TOY_WALK && node->recursive;
	assert_int_equal(walks, 1);
	assert_close(window_percent(window, tree.nodes.items->total.weight), 100);
	ARRAY_FREE(tree.nodes);
	window_destroy(window);
	profile_deinit(&profile);
}

TEST(a_half_life_halves_the_weight)
{
	struct profile profile;
	profile_init(&profile, PROFILE_SCREEN_LIMITS);
	add_at(&profile, 0, AT_COLLIDE);
	add_at(&profile, 2 * SECOND, AT_RENDER);
	assert_close(share_of(&profile, 3 * SECOND, (struct lens){.half_life_ns = 2 * SECOND},
	                      TOY_RENDER),
	             200.0 / 3);
	assert_close(share_of(&profile, 3 * SECOND, (struct lens){0}, TOY_RENDER), 50);
	profile_deinit(&profile);
}

TEST(a_reset_stays_exact_as_slices_merge_and_late_time_goes_back)
{
	struct profile profile;
	profile_init(&profile, PROFILE_SCREEN_LIMITS);
	int64_t reset_ns = 1030 * MILLISECOND, end_ns = 4000 * SECOND;
	add_at(&profile, reset_ns - 1, AT_COLLIDE);
	profile_divide(&profile, reset_ns);
	for (int64_t time_ns = reset_ns; time_ns < end_ns; time_ns += SECOND / 10) {
		add_at(&profile, time_ns, AT_RENDER);
		if (time_ns == reset_ns)
			add_at(&profile, SECOND / 2, AT_COLLIDE);
	}
	assert_close(share_of(&profile, end_ns, (struct lens){.from_ns = reset_ns}, TOY_COLLIDE),
	             0);
	assert_close(share_of(&profile, end_ns, (struct lens){.to_ns = reset_ns}, TOY_COLLIDE),
	             100);
	profile_deinit(&profile);
}

TEST(a_month_fits_in_few_slices_and_keeps_its_total)
{
	struct profile profile;
	profile_init(&profile, PROFILE_SCREEN_LIMITS);
	double count = 0;
	for (int64_t time_ns = 0; time_ns<30 * DAY; time_ns += 30 * DAY - time_ns> 600 * SECOND
	                                  ? 100 * SECOND
	                                  : SECOND / 8,
	             count++)
		add_at(&profile, time_ns, time_ns < 29 * DAY ? AT_COLLIDE : AT_RENDER);
	assert_in_range(profile.slices.count, 100, 1500);

	struct window *window = look(&profile, 30 * DAY, (struct lens){0});
	assert_close(window->sum.weight / MILLISECOND / count, 1);
	assert_close(
	        share_of(&profile, 30 * DAY, (struct lens){.half_life_ns = 5 * SECOND}, TOY_RENDER),
	        100);
	window_destroy(window);
	profile_deinit(&profile);
}

/* Stacks that hardly ever repeat, of which 30% end in sorting. */
static void add_tangled(struct profile *profile, struct random *random, int64_t time_ns, pid_t tid)
{
	enum toy_place stack[32];
	for (size_t i = 0; i < 30; i++)
		stack[i] = random_unit(random) < 0.5 ? WALK_CALLS_WALK : VISIT_CALLS_WALK;
	stack[30] = random_unit(random) < 0.3 ? AT_SORT_INT : AT_WALK;
	stack[31] = TOY_PLACES;
	toy_add(profile, (struct toy_sample){.time_ns = time_ns, .tid = tid}, stack);
}

TEST(thinning_keeps_limits_totals_and_honest_intervals)
{
	const int runs = 40, count = 6000;
	int covered = 0;
	for (int run = 0; run < runs; run++) {
		struct random random = random_seeded((uint64_t)run);
		struct profile profile;
		profile_init(&profile, (struct profile_limits){20000, 1500, 50});
		for (int i = 0; i < count; i++) {
			add_tangled(&profile, &random, i * MILLISECOND, i % 10 ? 0 : i);
			assert_true(profile.stacks.nodes.keys.count <= 20000 &&
			            profile.entry_count <= 1500 && profile.threads.count <= 50);
		}
		struct window *window = look(&profile, 6 * SECOND, (struct lens){0});
		struct cost sorting = row_of(window, TOY_SORT_INT).self;
		assert_close(window->sum.weight / MILLISECOND, count);
		assert_int_equal(window->samples, count);
		covered += fabs(window_percent(window, sorting.weight) - 30) <=
		           window_error_percent(window, sorting);
		window_destroy(window);
		profile_deinit(&profile);
	}
	assert_in_range(covered, 34, runs);
}

TEST(intervals_hold_the_truth_19_times_in_20_under_decay_and_unequal_weights)
{
	const int runs = 1000;
	struct random random = random_seeded(4);
	int covered = 0;
	for (int run = 0; run < runs; run++) {
		struct profile profile;
		profile_init(&profile, PROFILE_SCREEN_LIMITS);
		for (int64_t time_ns = 0; time_ns < 4 * SECOND; time_ns += 4 * MILLISECOND)
			toy_add(&profile,
			        (struct toy_sample){time_ns,
			                            random_between(&random, 1, 9) * MILLISECOND, 0,
			                            STATE_RUNNING},
			        TOY_STACK(random_unit(&random) < 0.25 ? AT_RENDER : AT_COLLIDE));
		struct window *window =
		        look(&profile, 4 * SECOND, (struct lens){.half_life_ns = SECOND});
		struct cost cost = row_of(window, TOY_RENDER).self;
		covered += fabs(window_percent(window, cost.weight) - 25) <=
		           window_error_percent(window, cost);
		window_destroy(window);
		profile_deinit(&profile);
	}
	assert_in_range(covered, 930, 980);
}

TEST(a_parked_crowd_is_left_out_unless_nothing_else_runs)
{
	struct profile profile;
	profile_init(&profile, PROFILE_SCREEN_LIMITS);
	for (pid_t tid = 1; tid <= 1000; tid++)
		toy_add(&profile, (struct toy_sample){0, SECOND, tid, STATE_BLOCKED},
		        TOY_STACK(AT_START, AT_WAIT));
	assert_close(share_of(&profile, SECOND, (struct lens){.wall = true}, TOY_WAIT), 100);

	toy_add(&profile, (struct toy_sample){0, 3 * MILLISECOND, 0, STATE_BLOCKED},
	        TOY_STACK(AT_START, AT_WAIT));
	add_at(&profile, 0, AT_RENDER);
	assert_close(share_of(&profile, SECOND, (struct lens){.wall = true}, TOY_WAIT), 75);
	assert_close(share_of(&profile, SECOND, (struct lens){0}, TOY_RENDER), 100);
	profile_deinit(&profile);
}

TEST(ever_new_program_names_stay_within_the_limit_on_threads)
{
	struct profile profile;
	profile_init(&profile, (struct profile_limits){1000, 1000, 40});
	for (int i = 1; i <= 3000; i++) {
		struct sample sample = {.weight = MILLISECOND,
		                        .thread = {.pid = i, .tid = i},
		                        .depth = 1,
		                        .frames = &(struct address){0}};
		snprintf(sample.thread.process_name, TASK_NAME_SIZE, "test-%d", i % 3 ? i : 0);
		profile_add(&profile, &sample);
		assert_in_range(profile.threads.count, 1, 40);
	}
	double weight = 0, repeated = 0;
	ARRAY_EACH (entry, profile.slices.items->entries) {
		weight += entry->weight;
		if (strcmp(profile.threads.items[entry->thread].process_name, "test-0") == 0)
			repeated += entry->weight;
	}
	assert_close(weight / MILLISECOND, 3000);
	assert_close(repeated / MILLISECOND, 1000);
	profile_deinit(&profile);
}

TEST(a_pid_that_is_used_again_keeps_both_processes_apart)
{
	const struct thread_label lives[] = {
	        {.pid = 7, .tid = 7, .process_name = "first", .birth = 1},
	        {.pid = 7, .tid = 7, .process_name = "second", .birth = 9}};
	struct profile profile;
	profile_init(&profile, PROFILE_SCREEN_LIMITS);
	for (int i = 0; i < 3; i++)
		profile_add(&profile, &(struct sample){.weight = MILLISECOND,
		                                       .thread = lives[i % 2],
		                                       .depth = 1,
		                                       .frames = &(struct address){0}});
	struct window *window =
	        look(&profile, SECOND, (struct lens){.scope = SCOPE_PROCESS, .thread = lives[1]});
	assert_close(window->sum.weight / MILLISECOND, 1);
	assert_string_equal(window->counts->threads.items->name, "first");
	window_destroy(window);
	profile_deinit(&profile);
}

TEST(sorting_by_key_keeps_equal_keys_in_order)
{
	struct random random = random_seeded(1);
	for (unsigned shift = 0; shift <= 56; shift += 4) {
		struct keyed {
			uint64_t key, place;
		} items[1000];
		uint64_t sum = 0;
		for (uint64_t i = 0; i < LENGTH(items); i++)
			items[i] = (struct keyed){
			        (uint64_t)random_between(&random, 0, 256) << shift, i};
		array_sort(items, 16 * shift, sizeof *items, compare_leading_key);
		array_sort(items, LENGTH(items), sizeof *items, compare_leading_key);
		for (const struct keyed *item = items + 1; item < items + LENGTH(items); item++) {
			assert_true(item[-1].key < item->key ||
			            (item[-1].key == item->key && item[-1].place < item->place));
			sum += item->place;
		}
		assert_int_equal(sum + items->place, 999 * 1000 / 2);
	}
}

TEST(diff_tells_change_from_noise)
{
	struct snapshot *run = toy_run();
	struct window *calm = window_create(run, (struct lens){.to_ns = 4 * SECOND});
	struct window *burst =
	        window_create(run, (struct lens){.from_ns = 12 * SECOND, .to_ns = 14 * SECOND});
	struct window *later = window_create(run, (struct lens){.from_ns = 16 * SECOND});

	struct diff grown = diff_functions(calm, burst), same = diff_lines(calm, later);
	assert_string_equal(grown.rows.items->name, "sort<int>");
	assert_false(change_is_noise(grown.rows.items->self));
	assert_true(same.rows.count > 0);
	ARRAY_EACH (row, same.rows)
		assert_true(change_is_noise(row->self));
	ARRAY_FREE(grown.rows);
	ARRAY_FREE(same.rows);
	window_destroy(calm);
	window_destroy(burst);
	window_destroy(later);
	snapshot_release(run);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(recursion_counts_once_in_functions_lines_and_trees),
	        cmocka_unit_test(a_half_life_halves_the_weight),
	        cmocka_unit_test(a_reset_stays_exact_as_slices_merge_and_late_time_goes_back),
	        cmocka_unit_test(a_month_fits_in_few_slices_and_keeps_its_total),
	        cmocka_unit_test(thinning_keeps_limits_totals_and_honest_intervals),
	        cmocka_unit_test(
	                intervals_hold_the_truth_19_times_in_20_under_decay_and_unequal_weights),
	        cmocka_unit_test(a_parked_crowd_is_left_out_unless_nothing_else_runs),
	        cmocka_unit_test(ever_new_program_names_stay_within_the_limit_on_threads),
	        cmocka_unit_test(a_pid_that_is_used_again_keeps_both_processes_apart),
	        cmocka_unit_test(sorting_by_key_keeps_equal_keys_in_order),
	        cmocka_unit_test(diff_tells_change_from_noise),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
