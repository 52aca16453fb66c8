/* The extent of each function in a stripped file, from .eh_frame. libdw gives the rule for an
 * address, but not the bounds of the entry that it came from. */
#include "ptop/base/cursor.h"
#include "ptop/image/elf_file.h"
#include "ptop/symbol/symbol_table.h"

#include <dwarf.h>

struct eh_frame {
	struct bytes bytes;
	uint64_t elf_addr;
	unsigned word_size;
};

static uint64_t read_encoded(const struct eh_frame *frame, struct cursor *cursor, unsigned encoding)
{
	uint64_t here = frame->elf_addr + (frame->bytes.size - cursor->left);
	uint64_t value = 0;
	switch (encoding & 0x0f) {
	case DW_EH_PE_sdata4:
		value = (uint64_t)(int32_t)cursor_number(cursor, 4);
		break;
	case DW_EH_PE_udata4:
		value = cursor_number(cursor, 4);
		break;
	case DW_EH_PE_absptr:
		value = cursor_number(cursor, frame->word_size);
		break;
	default:
		value = cursor_number(cursor, 8);
	}
	return (encoding & 0x70) == DW_EH_PE_pcrel ? here + value : value;
}

/* How the entries that share a common entry write their addresses. */
static unsigned address_encoding(const struct eh_frame *frame, uint64_t common_offset)
{
	struct cursor cursor = cursor_at(frame->bytes, common_offset + 9);
	const char *augmentation = cursor_string(&cursor);
	for (int field = 0; field < 4; field++) /* alignments, return column, augmentation size */
		cursor_uleb(&cursor);
	for (; *augmentation; augmentation++) {
		if (*augmentation == 'R')
			return (unsigned)cursor_number(&cursor, 1);
		if (*augmentation == 'P')
			read_encoded(frame, &cursor, (unsigned)cursor_number(&cursor, 1));
		if (*augmentation == 'L')
			cursor_number(&cursor, 1);
	}
	return DW_EH_PE_absptr;
}

static struct eh_frame find_eh_frame(Elf *elf)
{
	struct eh_frame frame = {elf_file_bytes(elf, ".eh_frame"), 0,
	                         gelf_getclass(elf) == ELFCLASS64 ? 8 : 4};
	GElf_Shdr section;
	if (gelf_getshdr(elf_file_section(elf, ".eh_frame"), &section)) {
		frame.elf_addr = section.sh_addr;
		return frame;
	}

	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_GNU_EH_FRAME)
			continue;
		struct eh_frame index = {elf_file_bytes_at(elf, segment.p_vaddr), segment.p_vaddr,
		                         frame.word_size};
		struct cursor cursor = cursor_at(index.bytes, 4);
		frame.elf_addr =
		        read_encoded(&index, &cursor, (unsigned)bytes_number(index.bytes, 1, 1));
		frame.bytes = elf_file_bytes_at(elf, frame.elf_addr);
	}
	return frame;
}

void symbol_table_add_unwind_ranges(struct symbol_table *table, Elf *elf)
{
	struct eh_frame frame = elf ? find_eh_frame(elf) : (struct eh_frame){0};
	for (uint64_t at = 0, length; (length = bytes_number(frame.bytes, at, 4));
	     at += 4 + length) {
		struct cursor cursor = cursor_at(frame.bytes, at + 4);
		uint64_t back_to_common = cursor_number(&cursor, 4);
		if (!back_to_common)
			continue;
		unsigned encoding = address_encoding(&frame, at + 4 - back_to_common);
		uint64_t start = read_encoded(&frame, &cursor, encoding);
		uint64_t size = read_encoded(&frame, &cursor, encoding & 0x0f);
		if (!cursor.overrun)
			ARRAY_PUSH(table->unwind_ranges,
			           {.elf_addr = start, .size = (uint32_t)size});
	}
	ARRAY_SORT(table->unwind_ranges, compare_leading_key);
}
