#include "ptop/sample/perf_pace.h"

#include "ptop/base/clock.h"
#include "ptop/unwind/architecture.h"

#include <math.h>

#define DEFAULT_HZ 1000
#define MOST_SLOWING 4             /* of the default rate, to make room */
#define ROOM_NS (64 * MILLISECOND) /* of one thread's samples, in a ring */
#define ADAPTIVE_HZ 8000           /* of events whose rate is low, or not known */
#define SMALLEST_MEAN 8            /* of a fixed period of events */
#define FLOOD_SAMPLES 256
#define LARGEST_COPY (63 * 1024U)
#define FIRST_EVENT_COPY (12 * 1024U)
#define SPARE_COPY (4 * 1024U)     /* beyond the deepest stack seen */
#define SAMPLES_TO_FIT 8           /* before the first copy is cut down */
#define SAMPLES_FOR_EACH_EVENT 120 /* between replacements, to keep their cost and loss small */
#define SHORTEST_TERM_NS (SECOND / 4)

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

static int64_t draw_period_ns(struct random *random, int64_t mean_ns)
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

void perf_pace_init(struct perf_pace *pace, struct perf_reader *reader, bool sees_kernel)
{
	int frequency_hz = reader->sampling->frequency_hz;
	*pace = (struct perf_pace){.reader = reader,
	                           .sees_kernel = sees_kernel,
	                           .period_ns = SECOND / (frequency_hz ? frequency_hz : DEFAULT_HZ),
	                           .opened_ns = now_ns(),
	                           .measured.at_ns = now_ns()};
}

static bool samples_time(const struct perf_pace *pace)
{
	return event_is_time(&pace->reader->sampling->ledger.event);
}

int64_t perf_pace_shortest_ns(const struct perf_pace *pace)
{
	return samples_time(pace) ? pace->period_ns : MIN(pace->period_ns, SECOND / ADAPTIVE_HZ);
}

void perf_pace_set_ring(struct perf_pace *pace, size_t ring_size)
{
	pace->ring_size = ring_size;
	pace->reader->largest_copy = (uint32_t)MIN(
	        LARGEST_COPY, MAX(ring_size / 8, MIN(ring_size / 4, FIRST_EVENT_COPY)));
}

/* The largest copy that leaves enough room at the full rate. */
static uint64_t roomy_copy(const struct perf_pace *pace)
{
	return pace->ring_size / (uint64_t)MAX(ROOM_NS / pace->period_ns, 1) / KIB * KIB;
}

/* The largest would cut no stack, but a crowd's clock is slow to replace, and events come in
 * bursts. */
static uint64_t first_copy(const struct perf_pace *pace)
{
	if (!samples_time(pace))
		return FIRST_EVENT_COPY;
	return HASH_COUNT(pace->reader->sampling->target->threads) > PERF_BATCH
	               ? MAX(roomy_copy(pace) / 2, 2 * SPARE_COPY)
	               : LARGEST_COPY;
}

static uint32_t choose_copy(const struct perf_pace *pace)
{
	const struct perf_reader *reader = pace->reader;
	uint64_t size = (reader->deepest * 5 / 4 + SPARE_COPY) / KIB * KIB;
	if (!pace->clocks)
		size = first_copy(pace);
	else if (reader->outgrown * 8 > reader->samples)
		size = LARGEST_COPY;
	else if (reader->outgrown)
		size = 2 * (uint64_t)reader->clock->attributes.sample_stack_user;
	else if (pace->clocks == 1 && reader->samples < SAMPLES_FOR_EACH_EVENT)
		size = MAX(size,
		           MIN(roomy_copy(pace), reader->clock->attributes.sample_stack_user));
	return (uint32_t)MIN(size, reader->largest_copy);
}

static void set_time_period(const struct perf_pace *pace, struct perf_event_attr *clock)
{
	struct sampling *sampling = pace->reader->sampling;
	int64_t roomy_ns = ROOM_NS * clock->sample_stack_user / (int64_t)pace->ring_size;
	sampling->ledger.period_ns = sampling->frequency_hz ? pace->period_ns
	                                                    : CLAMP(roomy_ns, pace->period_ns,
	                                                            MOST_SLOWING * pace->period_ns);
	clock->sample_period =
	        (uint64_t)draw_period_ns(&sampling->random, sampling->ledger.period_ns);
}

/* A fixed period has no bias, but only the kernel adapts fast enough to an unknown rate. */
static void set_event_period(const struct perf_pace *pace, struct perf_event_attr *clock)
{
	struct sampling *sampling = pace->reader->sampling;
	sampling->ledger.period_ns = pace->period_ns;
	clock->type = sampling->ledger.event.type;
	clock->config = sampling->ledger.event.config;
	clock->sample_period =
	        (uint64_t)perf_period_of_events(&sampling->random, pace->events_per_sample);
	if (clock->sample_period)
		return;
	clock->freq = 1;
	clock->sample_freq =
	        (uint64_t)MIN(SECOND / perf_pace_shortest_ns(pace),
	                      procfs_setting("perf_event_max_sample_rate", ADAPTIVE_HZ));
	/* With a fixed period, this field would make every software event a sample. */
	clock->sample_type |= PERF_SAMPLE_PERIOD;
}

struct perf_event_attr perf_pace_next_clock(struct perf_pace *pace)
{
	struct perf_event_attr clock = perf_common_attributes(PERF_COUNT_SW_CPU_CLOCK);
	clock.sample_type = PERF_SAMPLE_FIELDS;
	clock.sample_regs_user = architecture_perf_mask();
	clock.sample_stack_user = choose_copy(pace);
	clock.exclude_callchain_user = 1;
	clock.exclude_kernel = clock.exclude_callchain_kernel = !pace->sees_kernel;
	if (samples_time(pace))
		set_time_period(pace, &clock);
	else
		set_event_period(pace, &clock);
	pace->clocks++;
	pace->replaced_ns = now_ns();
	pace->at_replacement = pace->reader->sampling->ledger;
	return clock;
}

bool perf_pace_term_is_over(const struct perf_pace *pace, int64_t now)
{
	return now - pace->replaced_ns >
	       CLAMP((now - pace->opened_ns) / 4, SHORTEST_TERM_NS, 10 * SECOND);
}

static bool is_flooded(const struct perf_pace *pace, int64_t now)
{
	const struct ledger *ledger = &pace->reader->sampling->ledger,
	                    *before = &pace->at_replacement;
	int64_t due = MAX(now - pace->replaced_ns, ledger->charged_ns - before->charged_ns) /
	              pace->period_ns;
	return ledger->lost > before->lost ||
	       (int64_t)pace->reader->samples > 4 * due + FLOOD_SAMPLES;
}

static void measure_event_rate(struct perf_pace *pace, int64_t now)
{
	const struct ledger *ledger = &pace->reader->sampling->ledger;
	struct event_reading reading = {now, ledger->charged_ns,
	                                perf_counter_read(ledger->events.counter)};
	int64_t span_ns = MAX(now - pace->measured.at_ns, reading.busy_ns - pace->measured.busy_ns);
	pace->events_per_sample =
	        (reading.count - pace->measured.count) / MAX(span_ns / pace->period_ns, 1);
	pace->measured = reading;
}

static bool is_event_period_wrong(struct perf_pace *pace, int64_t now)
{
	const struct perf_event_attr *clock = &pace->reader->clock->attributes;
	if (!clock->freq && is_flooded(pace, now)) {
		pace->events_per_sample = 0;
		return true;
	}
	if (!perf_pace_term_is_over(pace, now) || now - pace->measured.at_ns < SHORTEST_TERM_NS)
		return false;
	measure_event_rate(pace, now);
	return clock->freq ? pace->events_per_sample >= SMALLEST_MEAN
	                   : pace->events_per_sample < (int64_t)clock->sample_period / 4;
}

static bool is_copy_wrong(const struct perf_pace *pace)
{
	const struct perf_reader *reader = pace->reader;
	uint32_t size = reader->clock->attributes.sample_stack_user;
	if (size > reader->largest_copy || reader->outgrown)
		return size != reader->largest_copy;
	return pace->clocks == 1 && reader->samples >= SAMPLES_TO_FIT && size > roomy_copy(pace) &&
	       choose_copy(pace) < size * 2 / 3;
}

enum perf_verdict perf_pace_review(struct perf_pace *pace, uint64_t events, int64_t now)
{
	if (is_copy_wrong(pace) || (!samples_time(pace) && is_event_period_wrong(pace, now)))
		return PERF_CLOCK_WRONG;
	return perf_pace_term_is_over(pace, now) &&
	                       pace->reader->samples >= SAMPLES_FOR_EACH_EVENT * events
	               ? PERF_CLOCK_SERVED
	               : PERF_CLOCK_FINE;
}
