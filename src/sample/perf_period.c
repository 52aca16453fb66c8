#include "ptop/sample/perf_period.h"

#include "ptop/base/clock.h"

#include <math.h>
#include <stdbool.h>

#define SMALLEST_MEAN 8

/* Programs keep time in whole milliseconds and simple fractions of them. */
static bool is_near_round(int64_t period_ns)
{
	for (int multiple = 1; multiple <= 8; multiple++) {
		double cycles = (double)(period_ns * multiple) / (double)MILLISECOND;
		if (cycles > 0.5 && fabs(cycles - round(cycles)) < 0.02)
			return true;
	}
	return false;
}

int64_t perf_period_of_time(struct random *random, int64_t mean_ns)
{
	int64_t period_ns;
	do
		period_ns = random_between(random, mean_ns - mean_ns / 8, mean_ns + mean_ns / 8);
	while (is_near_round(period_ns));
	return period_ns;
}

static bool is_prime(int64_t number)
{
	for (int64_t divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

int64_t perf_period_of_events(struct random *random, int64_t mean)
{
	if (mean < SMALLEST_MEAN)
		return 0;
	int64_t period;
	do
		period = random_between(random, mean - mean / 4, mean + mean / 2);
	while (!is_prime(period));
	return period;
}
