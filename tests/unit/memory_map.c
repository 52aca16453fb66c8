#include "ptop/image/memory_map.h"

#include "unit.h"

/* The bias stands for a mapping's identity. */
TEST(newest_mapping_wins_at_every_address)
{
	uint64_t expected[64] = {0};
	struct memory_map map = {0};
	srandom(1);
	for (uint64_t bias = 1; bias < 2000; bias++) {
		uint64_t start = (uint64_t)random() % 48, end = start + 1 + (uint64_t)random() % 15;
		memory_map_add(&map, (struct mapping){.start = start, .end = end, .bias = bias});
		for (uint64_t address = 0; address < LENGTH(expected); address++) {
			if (address >= start && address < end)
				expected[address] = bias;
			const struct mapping *found = memory_map_find(&map, address);
			assert_int_equal(found ? found->bias : 0, expected[address]);
		}
	}
	ARRAY_FREE(map.mappings);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(newest_mapping_wins_at_every_address)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
