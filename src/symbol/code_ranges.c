#include "ptop/symbol/code_ranges.h"

#include "ptop/symbol/line_table.h"
#include "ptop/symbol/split_unit.h"

bool code_ranges_add(struct code_ranges *ranges, Dwarf_Die *die, const struct split_unit *split,
                     uint32_t owner)
{
	uint32_t before = ranges->ranges.count;
	Dwarf_Addr base = 0, start, end;
	ptrdiff_t offset = split ? split_unit_ranges_offset(split, die, &base) : 0;
	while ((offset = dwarf_ranges(die, offset, &base, &start, &end)) > 0)
		if (start < end && !is_discarded(start))
			ARRAY_PUSH(ranges->ranges, {.start = start, .end = end, .owner = owner});
	return ranges->ranges.count > before;
}

void code_ranges_sort(struct code_ranges *ranges)
{
	ARRAY_SORT(ranges->ranges, compare_leading_key);
	uint64_t reach = 0;
	ARRAY_EACH (range, ranges->ranges) {
		reach = MAX(reach, range->end);
		range->reach = reach;
	}
}

uint32_t code_ranges_find(const struct code_ranges *ranges, uint64_t elf_addr)
{
	uint32_t owner = NONE;
	for (uint32_t rank = ARRAY_RANK(ranges->ranges, elf_addr); rank > 0; rank--) {
		const struct code_range *range = &ranges->ranges.items[rank - 1];
		if (range->reach <= elf_addr)
			break;
		if (elf_addr < range->end && (owner == NONE || range->owner > owner))
			owner = range->owner;
	}
	return owner;
}
