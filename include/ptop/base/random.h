/* Random numbers for sample clocks and thinning. Each user owns a generator; tests seed theirs. */
#pragma once

#include <stdint.h>

struct random {
	unsigned short state[3];
};

struct random random_seeded(uint64_t seed);
struct random random_unpredictable(void);
double random_unit(struct random *random);                                /* [0, 1) */
int64_t random_between(struct random *random, int64_t low, int64_t high); /* [low, high) */
