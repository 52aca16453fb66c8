#include "ptop/symbol/debug_units.h"
#include "ptop/symbol/die.h"

#include <dwarf.h>

static Dwarf *open_dwarf(Elf *elf, struct line_sections *sections)
{
	static const char *const needed[] = {
	        ".debug_info",     ".debug_abbrev",      ".debug_line", ".debug_line_str",
	        ".debug_str",      ".debug_str_offsets", ".debug_addr", ".debug_ranges",
	        ".debug_rnglists", ".debug_types",       NULL};
	*sections = (struct line_sections){elf_file_bytes(elf, ".debug_line"),
	                                   elf_file_bytes(elf, ".debug_line_str"),
	                                   elf_file_bytes(elf, ".debug_str")};
	return elf_file_dwarf(elf, needed);
}

struct debug_info *debug_info_open(const struct image *image, Elf *elf, Elf *shared,
                                   char *const *directories)
{
	struct debug_info *info = NEW(struct debug_info);
	*info = (struct debug_info){.image = image, .directories = directories, .elf = elf};
	info->dwarf = open_dwarf(elf, &info->sections);
	info->shared = open_dwarf(shared, &info->shared_sections);
	if (info->dwarf && info->shared)
		dwarf_setalt(info->dwarf, info->shared);

	/* .debug_aranges would be quicker, but clang omits it and linkers leave it partial. */
	Dwarf_Die die;
	for (Dwarf_CU *unit = NULL;
	     info->dwarf && dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
		if (die.addr &&
		    code_ranges_add(&info->unit_ranges, &die, NULL, NONE - 1 - info->units.count))
			ARRAY_PUSH(info->units, {.die = die});
	code_ranges_sort(&info->unit_ranges);
	return info;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	ARRAY_EACH (unit, info->units) {
		scopes_deinit(&unit->scopes);
		split_unit_close(unit->split);
	}
	ARRAY_EACH (table, info->tables) {
		line_table_deinit(*table);
		free(*table);
	}
	ARRAY_FREE(info->units);
	ARRAY_FREE(info->unit_ranges.ranges);
	ARRAY_FREE(info->tables);
	ARRAY_FREE(info->functions);
	interner_deinit(&info->table_units);
	interner_deinit(&info->function_dies);
	pool_deinit(&info->symbols);
	dwarf_end(info->dwarf);
	dwarf_end(info->shared);
	free(info);
}

bool debug_info_lacks_split_files(const struct debug_info *info)
{
	return info->lacks_split_files;
}

bool debug_info_is_empty(const struct debug_info *info)
{
	return info->units.count == 0;
}

/* Where several units claim an address, as for an inline function, the linker kept the first. */
struct unit *unit_at(struct debug_info *info, uint64_t elf_addr)
{
	uint32_t owner = code_ranges_find(&info->unit_ranges, elf_addr);
	return owner == NONE ? NULL : &info->units.items[NONE - 1 - owner];
}

void unit_open(struct debug_info *info, struct unit *unit)
{
	if (unit->opened)
		return;
	if (dwarf_hasattr(&unit->die, DW_AT_dwo_name) ||
	    dwarf_hasattr(&unit->die, DW_AT_GNU_dwo_name)) {
		unit->split =
		        split_unit_open(info->image, info->elf, &unit->die, info->directories);
		info->lacks_split_files |= !unit->split;
	}
	unit->scopes = (struct scopes){.root = unit->split ? unit->split->root : unit->die,
	                               .split = unit->split};
	unit->opened = true;
}

struct line_table *unit_table(struct debug_info *info, struct unit *unit, Dwarf_CU *holder)
{
	Dwarf *dwarf = dwarf_cu_getdwarf(holder);
	if (dwarf != info->dwarf && dwarf != info->shared)
		holder = unit->die.cu;

	uint32_t index = interner_add(&info->table_units, (uintptr_t)holder);
	if (index == info->tables.count) {
		struct line_table *table = *ARRAY_PUSH(info->tables, NEW(struct line_table));
		Dwarf_Die root;
		if (dwarf_cu_die(holder, &root, NULL, NULL, NULL, NULL, NULL, NULL) &&
		    dwarf_hasattr(&root, DW_AT_stmt_list))
			line_table_init(table,
			                dwarf == info->shared ? &info->shared_sections
			                                      : &info->sections,
			                die_number(&root, DW_AT_stmt_list),
			                die_string(&root, DW_AT_comp_dir));
	}
	return info->tables.items[index];
}

static struct source_position read_position(struct debug_info *info, struct unit *unit,
                                            Dwarf_Die *die, unsigned file_attribute,
                                            unsigned line_attribute)
{
	Dwarf_Attribute file;
	Dwarf_Word number;
	if (dwarf_formudata(die_attribute(die, file_attribute, &file), &number) != 0)
		return (struct source_position){0};
	return (struct source_position){line_table_file(unit_table(info, unit, file.cu), number),
	                                (uint32_t)die_number(die, line_attribute)};
}

struct debug_frame unit_function(struct debug_info *info, struct unit *unit, Dwarf_Die *die)
{
	uint32_t index = interner_add(&info->function_dies, (uintptr_t)die_declaration(die).addr);
	if (index == info->functions.count) {
		AUTO_FREE char *symbol = die_function_symbol(die);
		ARRAY_PUSH(info->functions,
		           {.symbol = pool_string(&info->symbols, symbol),
		            .declared = read_position(info, unit, die, DW_AT_decl_file,
		                                      DW_AT_decl_line)});
	}
	return info->functions.items[index];
}

unsigned debug_info_find(struct debug_info *info, uint64_t elf_addr,
                         struct debug_frame frames[MAX_INLINE_DEPTH])
{
	struct unit *unit = unit_at(info, elf_addr);
	if (!unit)
		return 0;
	unit_open(info, unit);

	struct line_table *table = unit_table(info, unit, unit->die.cu);
	const struct line_row *row = line_table_find(table, elf_addr);
	struct source_position at = {row ? line_table_file(table, row->file) : NULL,
	                             row ? row->line : 0};

	Dwarf_Die *chain[MAX_INLINE_DEPTH];
	unsigned inlined = scopes_find(&unit->scopes, elf_addr, chain);
	unsigned count = 0;
	for (; count + 1 < inlined; count++) {
		frames[count] = unit_function(info, unit, chain[count]);
		frames[count].at = at;
		at = read_position(info, unit, chain[count], DW_AT_call_file, DW_AT_call_line);
	}
	/* The real function takes its name from the symbol table. */
	frames[count] = (struct debug_frame){.at = at};
	if (inlined)
		frames[count].declared =
		        read_position(info, unit, chain[count], DW_AT_decl_file, DW_AT_decl_line);
	return count + 1;
}
