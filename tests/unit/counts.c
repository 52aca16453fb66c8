/* The arithmetic behind counts and call times, on made-up targets. */
#include "ptop/base/clock.h"
#include "ptop/count/meter.h"
#include "ptop/count/stopwatch.h"

#include "unit.h"

#include <math.h>
#include <string.h>

#define HIT_COST_NS (9 * MICROSECOND)
#define STEP_NS (100 * MICROSECOND)

/* A target that makes calls for part of each second, at its own pace or flat out. */
struct model {
	double rate_hz;
	int64_t busy_ns;
	bool keeps_pace;
};

struct outcome {
	struct reading reading;
	double calls, slowdown;
	bool too_hot;
};

static struct outcome simulate(struct model model, uint64_t seed, int64_t end_ns)
{
	struct random random = random_seeded(seed);
	struct meter meter = {.hit_cost_ns = HIT_COST_NS};
	struct outcome outcome = {0};
	double hits = 0, slowed_hz = 1 / (1 / model.rate_hz + seconds_from_ns(HIT_COST_NS));
	int64_t now = 0, read_ns = 0;
	bool armed = true;
	for (meter_start(&meter, false, 0); now < end_ns && !meter_is_too_hot(&meter);) {
		double rate_hz = armed && !model.keeps_pace ? slowed_hz : model.rate_hz;
		double calls =
		        now % SECOND < model.busy_ns ? rate_hz * seconds_from_ns(STEP_NS) : 0;
		outcome.calls += calls;
		hits += armed ? calls : 0;
		outcome.slowdown += armed ? calls * HIT_COST_NS / (double)end_ns : 0;
		now += STEP_NS;
		if (armed && now >= meter.watch_end_ns) {
			uint64_t whole = (uint64_t)hits;
			meter_end_watch(&meter,
			                (struct observation){(int64_t)whole, whole, whole, 0}, 1, 0,
			                &random, now);
			hits -= (double)whole;
			read_ns = now;
			armed = meter.watch_start_ns <= now;
		} else if (!armed && now >= meter.watch_start_ns) {
			meter_begin_watch(&meter, now);
			armed = true;
		}
	}
	meter_read(&meter, read_ns, &outcome.reading);
	outcome.too_hot = meter_is_too_hot(&meter);
	return outcome;
}

TEST(rare_calls_are_all_counted)
{
	struct outcome outcome = simulate((struct model){2000, SECOND, false}, 1, 10 * SECOND);
	assert_int_equal(outcome.reading.kind, READING_EXACT);
	assert_true(fabs(outcome.reading.hits - outcome.calls) < 100);
}

TEST(steady_and_bursty_calls_are_estimated_within_their_interval_at_little_cost)
{
	static const struct model models[] = {
	        {20000, SECOND, false},        {20000, SECOND, true},
	        {40000, SECOND / 3, false},    {40000, SECOND / 3, true},
	        {8000, SECOND * 3 / 4, false},
	};
	for (size_t i = 0; i < LENGTH(models); i++) {
		unsigned covered = 0;
		for (uint64_t seed = 0; seed < 20; seed++) {
			struct outcome outcome = simulate(models[i], seed, 20 * SECOND);
			assert_int_equal(outcome.reading.kind, READING_ESTIMATE);
			assert_true(outcome.slowdown < 0.05);
			assert_true(outcome.reading.error < 0.5 * outcome.calls);
			covered +=
			        fabs(outcome.reading.hits - outcome.calls) <= outcome.reading.error;
		}
		assert_true(covered >= 18);
	}
}

TEST(calls_too_fast_to_resolve_give_a_lower_bound_and_an_end)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		struct outcome outcome =
		        simulate((struct model){5e7, SECOND, false}, seed, 2 * SECOND);
		assert_true(outcome.too_hot);
		assert_int_equal(outcome.reading.kind, READING_AT_LEAST);
		assert_true(outcome.reading.hits > 0 && outcome.reading.hits < outcome.calls);
		assert_true(outcome.slowdown < 0.05);
	}
}

TEST(burst_that_outlasts_the_credit_gives_a_lower_bound)
{
	struct random random = random_seeded(1);
	struct meter meter = {.hit_cost_ns = HIT_COST_NS};
	meter_start(&meter, false, 0);
	for (int watch = 0; watch < 3; watch++) {
		uint64_t hits = watch < 2 ? 3000 : 0;
		meter_begin_watch(&meter, meter.watch_start_ns);
		meter_end_watch(&meter, (struct observation){(int64_t)hits, hits, hits, 0}, 1, 0,
		                &random, meter.watch_end_ns);
	}
	struct reading reading = {0};
	meter_read(&meter, meter.cycle_start_ns, &reading);
	assert_int_equal(reading.kind, READING_AT_LEAST);
	assert_true(reading.hits == 6000);
}

static const struct site entry = {.enters = true}, leaving = {.returns = true};

TEST(nested_calls_are_timed_without_their_probes)
{
	struct stopwatch stopwatch = {0};
	int64_t cost_ns = 10 * MICROSECOND;
	stopwatch_note(&stopwatch, &entry, (struct passage){1, 900, 0, cost_ns});
	stopwatch_note(&stopwatch, &entry, (struct passage){2, 900, 5, cost_ns});
	stopwatch_note(&stopwatch, &entry, (struct passage){1, 800, 1010000, cost_ns});
	stopwatch_note(&stopwatch, &leaving, (struct passage){1, 800, 2020000, cost_ns});
	assert_int_equal(stopwatch_read(&stopwatch).max_ns, MILLISECOND);
	stopwatch_note(&stopwatch, &entry, (struct passage){1, 800, 2030000, cost_ns});
	stopwatch_note(&stopwatch, &leaving, (struct passage){1, 900, 3040000, cost_ns});
	stopwatch_note(&stopwatch, &leaving, (struct passage){1, 900, 9000000, cost_ns});

	struct call_times times = stopwatch_read(&stopwatch);
	assert_int_equal(times.finished, 2);
	assert_int_equal(times.unfinished, 1);
	assert_int_equal(times.max_ns, 3 * MILLISECOND);
	stopwatch_deinit(&stopwatch);
}

TEST(percentiles_are_within_one_percent)
{
	struct stopwatch stopwatch = {0};
	for (int64_t call = 1, now = 0; call <= 1000; call++) {
		stopwatch_note(&stopwatch, &entry, (struct passage){1, 900, now, 0});
		now += call * MICROSECOND;
		stopwatch_note(&stopwatch, &leaving, (struct passage){1, 900, now, 0});
	}
	struct call_times times = stopwatch_read(&stopwatch);
	assert_in_range(times.p50_ns, 495000, 505000);
	assert_in_range(times.p99_ns, 980100, 999900);
	stopwatch_deinit(&stopwatch);
}

TEST(requests_fit_names_by_their_endings)
{
	static const struct {
		const char *text, *name, *signature, *identifier;
		enum fit fit;
	} cases[] = {
	        {"run", "run", "run", "run", FIT_WHOLLY},
	        {"run", "a::B<int>::run", "a::B<int>::run(char)", "run", FIT_PARTLY},
	        {"run", "rerun", "rerun", "run", FIT_NONE},
	        {"run", "main.run", "main.run", "run", FIT_PARTLY},
	        {"B::run", "a::B<int>::run", "a::B<int>::run(char)", "run", FIT_PARTLY},
	        {"B<long>::run", "a::B<int>::run", "a::B<int>::run(char)", "run", FIT_NONE},
	        {"b.cc:get(int) const", "B::get", "B::get(int) const", "get", FIT_PARTLY},
	        {"name", "name[abi:cxx11]", "name[abi:cxx11]()", "name", FIT_WHOLLY},
	        {"B::run", "non-virtual thunk to a::B::run", "", "run", FIT_NONE},
	        {"B::operator<", "B::operator<", "B::operator<(B)", "", FIT_WHOLLY},
	};
	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct where where = where_parse(cases[i].text, false);
		AUTO_FREE char *identifier = where_identifier(&where);
		assert_string_equal(identifier, cases[i].identifier);
		assert_int_equal(where_fits_name(&where, cases[i].name, cases[i].signature),
		                 cases[i].fit);
		where_deinit(&where);
	}

	struct where line = where_parse("./src/b.c:12", false);
	assert_int_equal(line.line, 12);
	assert_true(where_fits_path(&line, "/home/src/b.c"));
	assert_false(where_fits_path(&line, "/home/mysrc/b.c"));
	where_deinit(&line);
}

int main(void)
{
	text_init();
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(rare_calls_are_all_counted),
	        cmocka_unit_test(
	                steady_and_bursty_calls_are_estimated_within_their_interval_at_little_cost),
	        cmocka_unit_test(calls_too_fast_to_resolve_give_a_lower_bound_and_an_end),
	        cmocka_unit_test(burst_that_outlasts_the_credit_gives_a_lower_bound),
	        cmocka_unit_test(nested_calls_are_timed_without_their_probes),
	        cmocka_unit_test(percentiles_are_within_one_percent),
	        cmocka_unit_test(requests_fit_names_by_their_endings),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
