/* Shared by the programs that check whether they have been disturbed. */
#pragma once

#include "workload.h"
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define MILLISECOND 1000000LL

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "%s:%d: %s is false (%m)\n", __FILE__, __LINE__,           \
			        #condition);                                                       \
			_exit(1);                                                                  \
		}                                                                                  \
	} while (0)

INLINE void burn_ms(int64_t milliseconds)
{
	for (int64_t end = thread_cpu_ns() + milliseconds * MILLISECOND; thread_cpu_ns() < end;)
		BURN(200000);
}

/* A test makes this file to end a program that has no length of its own. */
static inline bool is_told_to_stop(void)
{
	return access("stop", F_OK) == 0;
}
