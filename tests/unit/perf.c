#include "ptop/sample/event.h"

#include "ptop/sample/perf_pace.h"
#include "ptop/sample/perf_plan.h"
#include "unit.h"

static void assert_event(const char *given, const char *name, uint32_t type, uint64_t config)
{
	struct event event;
	struct failure why;
	assert_true(event_parse(&event, given, &why));
	assert_string_equal(event.name, name);
	assert_int_equal(event.type, type);
	assert_int_equal(event.config, config);
}

TEST(names_give_the_kernels_numbers)
{
	assert_event("cs", "context-switches", 1, 3);
	assert_event("cpu-cycles", "cycles", 0, 0);
	assert_event("branch-misses", "branch-misses", 0, 5);
	assert_event("l1-dcache-load-misses", "L1-dcache-load-misses", 3, 0x10000);
	assert_event("LLC-stores", "LLC-stores", 3, 0x102);
	assert_event("node-prefetch-misses", "node-prefetch-misses", 3, 0x10206);
	assert_event("r01A8", "r1a8", 4, 0x1a8);
	assert_event("task-clock", "", 0, 0);
}

TEST(other_words_are_refused)
{
	static const char *const words[] = {"",    "r",      "rxyz", "r12345678901234567",
	                                    "LLC", "cycles "};
	struct event event;
	struct failure why;
	for (size_t i = 0; i < sizeof words / sizeof *words; i++)
		assert_false(event_parse(&event, words[i], &why));
}

TEST(event_periods_share_no_factor_with_short_cycles)
{
	struct random random = random_seeded(1);
	assert_int_equal(perf_period_of_events(&random, 7), 0);
	for (int64_t mean = 8; mean < 100000000; mean += mean / 7) {
		int64_t period = perf_period_of_events(&random, mean);
		assert_in_range(period, mean / 2, 2 * mean);
		for (int64_t cycle = 2; cycle < period && cycle < 1000; cycle++)
			assert_true(period % cycle);
	}
}

static const struct perf_limits large_machine = {
        .cpus = 128, .descriptors = 4096 * 3 / 4, .locked = 64 * MIB};

static size_t locked_by(struct solo_plan plan)
{
	return plan.busy * perf_ring_footprint(plan.busy_ring) +
	       plan.quiet * perf_ring_footprint(QUIET_RING);
}

TEST(a_thousand_threads_on_128_cpus_each_get_a_ring)
{
	assert_false(perf_plan_can_open(&large_machine, 1000));
	assert_false(perf_plan_can_keep(&large_machine, 1000));
	for (uint32_t busy = 0; busy <= 1000; busy++) {
		struct solo_plan plan = perf_plan_solo(&large_machine, 1000, busy);
		assert_int_equal(plan.busy, busy);
		assert_int_equal(plan.busy + plan.quiet, 1000);
		assert_true(locked_by(plan) <= large_machine.locked);
		assert_true(busy > 128 || plan.busy_ring >= 256 * KIB);
	}
}

TEST(no_plan_exceeds_its_limits)
{
	struct random random = random_seeded(2);
	for (uint32_t round = 0; round < 10000; round++) {
		struct perf_limits limits = {(uint64_t)random_between(&random, 1, 512),
		                             (uint64_t)random_between(&random, 1, 5000),
		                             (size_t)random_between(&random, 0, 64 * MIB)};
		uint32_t threads = (uint32_t)random_between(&random, 0, 20000);
		uint32_t busy =
		        (uint32_t)random_between(&random, 0, threads / (round % 100 + 1) + 1);
		struct solo_plan plan = perf_plan_solo(&limits, threads, busy);
		assert_true(locked_by(plan) <= limits.locked);
		assert_true(plan.busy + plan.quiet <= MIN(threads, limits.descriptors));
		assert_int_equal(plan.busy_ring & (plan.busy_ring - 1), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(names_give_the_kernels_numbers),
	        cmocka_unit_test(other_words_are_refused),
	        cmocka_unit_test(event_periods_share_no_factor_with_short_cycles),
	        cmocka_unit_test(a_thousand_threads_on_128_cpus_each_get_a_ring),
	        cmocka_unit_test(no_plan_exceeds_its_limits),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
