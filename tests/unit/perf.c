#include "ptop/sample/event.h"

#include "ptop/sample/perf_period.h"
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

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(names_give_the_kernels_numbers),
	        cmocka_unit_test(other_words_are_refused),
	        cmocka_unit_test(event_periods_share_no_factor_with_short_cycles),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
