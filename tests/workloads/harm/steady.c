/* Repeats one sum, in two threads, until told to stop. A changed register, flag or word of stack
 * gives another result. The second thread also sleeps and works in the kernel. */
#include "harm.h"
#include <pthread.h>
#include <sys/random.h>

/* A leaf, which keeps its array in the red zone and has every register in use. */
NOINLINE uint64_t mix(uint64_t seed)
{
	volatile uint64_t kept[12];
	uint64_t a = seed, b = 2, c = 3, d = 5, e = 7, f = 11, g = 13, h = 17, j = 19, k = 23;
	double real = 1;
	for (unsigned i = 0; i < 12; i++)
		kept[i] = i;
	for (unsigned i = 0; i < 20000; i++) {
		a += k ^ i, b ^= a >> 3, c += b * 5, d ^= c + (a < b), e += d >> 7;
		f ^= e * 9, g += f + (c < d), h ^= g >> 5, j += h, k ^= j + kept[i % 12];
		kept[i % 12] += k;
		real = real / 2 + (double)(k & 255);
	}
	return a ^ b ^ c ^ d ^ e ^ f ^ g ^ h ^ j ^ k ^ (uint64_t)real;
}

static volatile uint64_t seed = 1;
static uint64_t right;

static void *work_in_kernel(void *unused)
{
	static char keys[1 << 16];
	while (!is_told_to_stop()) {
		CHECK(mix(seed) == right);
		for (int i = 0; i < 4; i++)
			CHECK(getrandom(keys, sizeof keys, 0) > 0);
		CHECK(usleep(300) == 0);
	}
	return unused;
}

int main(void)
{
	pthread_t thread;
	right = mix(seed);
	CHECK(pthread_create(&thread, NULL, work_in_kernel, NULL) == 0);
	printf("pid %d\n", getpid());
	fflush(stdout);
	while (!is_told_to_stop())
		for (int i = 0; i < 5; i++)
			CHECK(mix(seed) == right);
	pthread_join(thread, NULL);
	puts("right");
}
