#include "ptop/image/memory_map.h"

#include <string.h>

void memory_map_add(struct memory_map *map, struct mapping mapping)
{
	uint32_t first = ARRAY_RANK(map->mappings, mapping.start);
	if (first && map->mappings.items[first - 1].end > mapping.start)
		first--;
	uint32_t last = ARRAY_RANK(map->mappings, mapping.end - 1);

	struct mapping pieces[3];
	uint32_t count = 0;
	if (first < last && map->mappings.items[first].start < mapping.start) {
		pieces[count] = map->mappings.items[first];
		pieces[count++].end = mapping.start;
	}
	pieces[count++] = mapping;
	if (first < last && map->mappings.items[last - 1].end > mapping.end) {
		pieces[count] = map->mappings.items[last - 1];
		pieces[count++].start = mapping.end;
	}

	uint32_t following = map->mappings.count - last;
	ARRAY_RESIZE(map->mappings, map->mappings.count + count);
	struct mapping *items = map->mappings.items;
	memmove(items + first + count, items + last, following * sizeof *items);
	memcpy(items + first, pieces, count * sizeof *items);
	map->mappings.count = first + count + following;
}

const struct mapping *memory_map_find(const struct memory_map *map, uint64_t runtime_addr)
{
	uint32_t rank = ARRAY_RANK(map->mappings, runtime_addr);
	const struct mapping *mapping = rank ? &map->mappings.items[rank - 1] : NULL;
	return mapping && runtime_addr < mapping->end ? mapping : NULL;
}
