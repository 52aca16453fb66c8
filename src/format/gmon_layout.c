#include "ptop/format/gmon_layout.h"

#define OUTSIDE_SLOT 16

struct gmon_layout gmon_layout_of(const struct window *window)
{
	/* Time in a library counts for the executable that called it. */
	const struct catalog *catalog = window->catalog;
	AUTO_FREE double *weights = allocate(catalog->modules.count, sizeof *weights);
	struct gmon_layout layout = {.module = NONE, .word_size = 8};
	for (uint32_t node = 0; node < window->counts->nodes.count;) {
		uint32_t module =
		        catalog->locations.items[window->counts->nodes.items[node].location].module;
		if (catalog->modules.items[module].kind != MODULE_KIND_PROGRAM) {
			node++;
			continue;
		}
		weights[module] += window->total[node].weight;
		if (layout.module == NONE || weights[module] > weights[layout.module])
			layout.module = module;
		node = window->counts->nodes.items[node].end;
	}

	uint64_t end = 0;
	if (layout.module != NONE) {
		layout.word_size = catalog->modules.items[layout.module].word_size;
		end = catalog->modules.items[layout.module].end_elf_addr;
	}
	layout.outside_addr = roundup(end + MIB, MIB);
	return layout;
}

struct gmon_place gmon_place_of(const struct gmon_layout *layout, const struct window *window,
                                uint32_t node)
{
	const struct catalog *catalog = window->catalog;
	uint32_t number = window->counts->nodes.items[node].location;
	const struct location *location = &catalog->locations.items[number];
	uint32_t function = location_frames(catalog, number)->function;
	if (location->module != layout->module || !location->symbol_size) {
		uint64_t start = layout->outside_addr + (uint64_t)function * OUTSIDE_SLOT;
		return (struct gmon_place){start, start + OUTSIDE_SLOT, start, function};
	}

	/* gprof gives a bin to whatever starts in it, or shares it out. */
	struct gmon_place place = {location->symbol_addr,
	                           location->symbol_addr + location->symbol_size,
	                           location->elf_addr & ~UINT64_C(1), function};
	if (place.addr < place.start && location->symbol_size > GMON_BIN_SIZE)
		place.addr += GMON_BIN_SIZE;
	else if (place.addr + GMON_BIN_SIZE > place.end && location->symbol_size > GMON_BIN_SIZE)
		place.addr -= GMON_BIN_SIZE;
	return place;
}
