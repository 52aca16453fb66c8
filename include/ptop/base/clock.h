/* Time, always as nanoseconds in an int64_t. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

struct pollfd;

int64_t clock_read_ns(clockid_t clock); /* -1 when the clock is gone */
int64_t now_ns(void);                   /* CLOCK_MONOTONIC */
int64_t own_cpu_ns(void);               /* of the calling thread */
struct timespec timespec_from_ns(int64_t ns);
int64_t ns_from_timespec(struct timespec time);
double seconds_from_ns(int64_t ns);

/* poll, until a time on now_ns's clock or NEVER. */
int poll_until(struct pollfd *descriptors, unsigned count, int64_t deadline_ns);
