#include "ptop/symbol/split_unit.h"

#include "ptop/base/cursor.h"
#include "ptop/base/file.h"
#include "ptop/image/debug_file.h"
#include "ptop/symbol/die.h"

#include <dwarf.h>

#define RANGE_LISTS_HEADER_SIZE 12
/* So that no list is at offset 0, which dwarf_ranges takes for "begin". */
#define RANGES_PADDING 16

enum piece {
	INFO,
	ABBREVIATIONS,
	STRING_OFFSETS,
	RANGE_LISTS,
	STRINGS,
	ADDRESSES,
	RANGES,
	PIECE_COUNT
};

static const struct {
	const char *name;
	unsigned package_column;
} pieces[PIECE_COUNT] = {
        [INFO] = {".debug_info", DW_SECT_INFO},
        [ABBREVIATIONS] = {".debug_abbrev", DW_SECT_ABBREV},
        [STRING_OFFSETS] = {".debug_str_offsets", DW_SECT_STR_OFFSETS},
        [RANGE_LISTS] = {".debug_rnglists", DW_SECT_RNGLISTS},
        [STRINGS] = {".debug_str", 0},
        [ADDRESSES] = {".debug_addr", 0},
        [RANGES] = {".debug_ranges", 0},
};

/* Narrows a package's sections to one unit's share, by its index (DWARF 5, section 7.3.5). */
static bool narrow_to_unit(struct bytes *contents, struct bytes index, uint64_t id)
{
	uint64_t columns = bytes_number(index, 4, 4), units = bytes_number(index, 8, 4),
	         slots = bytes_number(index, 12, 4);
	uint64_t row = 0;
	for (uint64_t slot = 0; slot < MIN(slots, index.size / 8) && !row; slot++)
		if (bytes_number(index, 16 + 8 * slot, 8) == id)
			row = bytes_number(index, 16 + 8 * slots + 4 * slot, 4);

	uint64_t table = 16 + 12 * slots;
	for (uint64_t column = 0; row && column < MIN(columns, 16); column++) {
		uint64_t offset = bytes_number(index, table + 4 * (row * columns + column), 4);
		uint64_t size =
		        bytes_number(index, table + 4 * ((units + row) * columns + column), 4);
		for (enum piece piece = INFO; piece < STRINGS; piece++)
			if (pieces[piece].package_column ==
			    bytes_number(index, table + 4 * column, 4))
				contents[piece] = bytes_slice(contents[piece], offset, size);
	}
	return row != 0;
}

static int assemble(const struct bytes *contents)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Shdr sections[PIECE_COUNT + 2];
		char names[160];
	} head = {.header = {
	                  .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
	                              EV_CURRENT},
	                  .e_version = EV_CURRENT,
	                  .e_shoff = sizeof(Elf64_Ehdr),
	                  .e_shentsize = sizeof(Elf64_Shdr),
	                  .e_shnum = PIECE_COUNT + 2,
	                  .e_shstrndx = 1,
	          }};
	head.sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
	                                .sh_offset = sizeof head - sizeof head.names,
	                                .sh_size = sizeof head.names};

	char *name = head.names + 1;
	uint64_t offset = sizeof head;
	for (enum piece piece = INFO; piece < PIECE_COUNT; piece++) {
		uint64_t padding = piece == RANGES ? RANGES_PADDING : 0;
		head.sections[piece + 2] = (Elf64_Shdr){.sh_name = (Elf64_Word)(name - head.names),
		                                        .sh_type = SHT_PROGBITS,
		                                        .sh_offset = offset - padding,
		                                        .sh_size = contents[piece].size + padding};
		name = stpcpy(name, pieces[piece].name) + 1;
		offset += contents[piece].size;
	}

	int descriptor = memory_file_create(&head, sizeof head);
	for (enum piece piece = INFO; piece < PIECE_COUNT; piece++)
		file_write_all(descriptor, contents[piece].start, contents[piece].size);
	return descriptor;
}

static bool find_root(struct split_unit *split, uint64_t id)
{
	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(split->dwarf, unit, &unit, NULL, NULL, &split->root, NULL) == 0;) {
		uint64_t unit_id = 0;
		dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &unit_id, NULL, NULL);
		if (unit_id == id)
			return true;
	}
	return false;
}

static struct split_unit *open_from(int descriptor, Elf *holder, Dwarf_Die *skeleton)
{
	AUTO_CLOSE int source = descriptor;
	AUTO_ELF Elf *elf = elf_file_open(source);
	struct bytes contents[PIECE_COUNT];
	for (enum piece piece = INFO; piece <= STRINGS; piece++) {
		AUTO_FREE char *name = string_format("%s.dwo", pieces[piece].name);
		contents[piece] = elf_file_bytes(elf, name);
	}
	uint64_t id = 0;
	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	struct bytes index = elf_file_bytes(elf, ".debug_cu_index");
	if (!contents[INFO].size || (index.size && !narrow_to_unit(contents, index, id)))
		return NULL;

	/* Every address and range list is referred to by at least a byte of the unit. */
	uint64_t most = 16 * (contents[INFO].size + contents[RANGE_LISTS].size) + 64 * KIB;
	contents[ADDRESSES] = bytes_slice(elf_file_bytes(holder, ".debug_addr"),
	                                  die_number(skeleton, DW_AT_addr_base) +
	                                          die_number(skeleton, DW_AT_GNU_addr_base),
	                                  most);
	contents[RANGES] = bytes_slice(elf_file_bytes(holder, ".debug_ranges"),
	                               die_number(skeleton, DW_AT_GNU_ranges_base), most);

	struct split_unit *split = NEW(struct split_unit);
	/* The mapping outlives the descriptor, of which thousands of units would run out. */
	AUTO_CLOSE int assembled = assemble(contents);
	split->elf = elf_file_open(assembled);
	elf_cntl(split->elf, ELF_C_FDREAD);
	split->dwarf = split->elf ? dwarf_begin_elf(split->elf, DWARF_C_READ, NULL) : NULL;
	split->range_lists = elf_file_bytes(split->elf, ".debug_rnglists");
	dwarf_lowpc(skeleton, &split->base_elf_addr);
	if (split->dwarf && find_root(split, id))
		return split;
	split_unit_close(split);
	return NULL;
}

struct split_unit *split_unit_open(const struct image *image, Elf *holder, Dwarf_Die *skeleton,
                                   char *const *directories)
{
	const char *name = die_string(skeleton, DW_AT_dwo_name);
	name = *name ? name : die_string(skeleton, DW_AT_GNU_dwo_name);
	AUTO_FREE char *path =
	        *name == '/' ? string_copy(name)
	                     : string_format("%s/%s", die_string(skeleton, DW_AT_comp_dir), name);
	AUTO_FREE char *package = string_format("%s.dwp", image->path);

	struct split_unit *split =
	        open_from(debug_file_open_split(image, path, directories), holder, skeleton);
	return split ? split
	             : open_from(debug_file_open_split(image, package, directories), holder,
	                         skeleton);
}

void split_unit_close(struct split_unit *split)
{
	if (!split)
		return;
	dwarf_end(split->dwarf);
	elf_file_close(&split->elf);

	free(split);
}

ptrdiff_t split_unit_ranges_offset(const struct split_unit *split, Dwarf_Die *die, Dwarf_Addr *base)
{
	Dwarf_Attribute attribute;
	if (!dwarf_attr(die, DW_AT_ranges, &attribute))
		return 0;

	/* libdw has checked that the value lies within the unit. */
	struct cursor value = {attribute.valp, 5, false};
	*base = split->base_elf_addr;
	if (attribute.form != DW_FORM_rnglistx)
		return (ptrdiff_t)cursor_number(&value, 4) +
		       (split->range_lists.size ? 0 : RANGES_PADDING);
	return RANGE_LISTS_HEADER_SIZE +
	       (ptrdiff_t)bytes_number(split->range_lists,
	                               RANGE_LISTS_HEADER_SIZE + 4 * cursor_uleb(&value), 4);
}
