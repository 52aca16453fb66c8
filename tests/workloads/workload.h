/* Shared by the workloads: clocks, and a unit of work whose cost is constant. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

/* Tests take their tolerance from independent samples, which a strictly periodic program does not
 * give in a short run. With UNEVEN, each piece of work has a random length with the same mean. */
#ifdef UNEVEN
#ifdef __aarch64__
#define TICKS()                                                                                    \
	__extension__({                                                                            \
		uint64_t ticks_;                                                                   \
		__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks_));                             \
		ticks_;                                                                            \
	})
#else
#define TICKS() __builtin_ia32_rdtsc()
#endif
#define STEPS(n) ((n) / 2 + (long)(((uint32_t)TICKS() * 2654435761U >> 7) % (uint32_t)((n) + 1)))
#else
#define STEPS(n) (n)
#endif

/* A macro, so that its time lands on the caller's own function and line.
 * Each step waits for the one before it, so time is proportional to n. */
#define BURN(n)                                                                                    \
	do {                                                                                       \
		uint64_t x_ = __LINE__;                                                            \
		for (long i_ = STEPS(n); i_ > 0; i_--) {                                           \
			x_ = x_ * x_ + __LINE__;                                                   \
			__asm__ volatile("" : "+r"(x_));                                           \
		}                                                                                  \
	} while (0)

/* Keeps the call before it from becoming a tail call. */
#define KEEP_FRAME() __asm__ volatile("")

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec t;
	clock_gettime(clock, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static inline int64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}
static inline int64_t thread_cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* The first argument of every workload is how many seconds it runs. */
static inline int64_t deadline_ns(int argc, char **argv)
{
	return now_ns() + (int64_t)((argc > 1 ? atof(argv[1]) : 3.0) * 1e9);
}

static inline void print_truth(const char *name, int64_t part, int64_t whole)
{
	printf("truth %s %.2f\n", name, 100.0 * (double)part / (double)whole);
}

#endif
