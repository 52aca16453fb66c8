#include "ptop/symbol/symbol_table.h"

#include "ptop/base/text.h"
#include "ptop/image/elf_file.h"
#include "ptop/symbol/demangle.h"

#include <stdio.h>
#include <string.h>

#define NESTED_SYMBOLS 32 /* how many labels inside a function a look-up steps over */

static void note_language(struct symbol_table *table, const char *name)
{
	if (name[0] != '_')
		return;
	if (text_starts_with(name, "__gnat_"))
		table->languages |= LANGUAGE_ADA;
	if (text_starts_with(name, "_gfortran_"))
		table->languages |= LANGUAGE_FORTRAN;
}

static bool is_function(Elf *elf, const GElf_Sym *symbol, const char *name)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr section;
	if (symbol->st_shndx == SHN_UNDEF || symbol->st_value == 0)
		return false;
	/* Of local labels in assembly, only the likes of the loader's _start are functions. */
	if (type == STT_NOTYPE && (GELF_ST_BIND(symbol->st_info) == STB_GLOBAL || name[0] == '_'))
		return gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) &&
		       section.sh_flags & SHF_EXECINSTR &&
		       symbol->st_value < section.sh_addr + section.sh_size;
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static void add_section(struct symbol_table *table, Elf *elf, Elf_Data *data, size_t strings)
{
	uint32_t unit = 0;
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		unsigned type = GELF_ST_TYPE(symbol.st_info);
		const char *name =
		        type == STT_OBJECT ? NULL : elf_strptr(elf, strings, symbol.st_name);
		if (!name)
			continue;
		note_language(table, name);
		if (type == STT_FILE)
			unit = *name ? (uint32_t)i : 0;
		else if (*name && is_function(elf, &symbol, name))
			ARRAY_PUSH(table->symbols,
			           {symbol.st_value, name,
			            (uint32_t)MIN(symbol.st_size, UINT32_MAX),
			            GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? unit : 0});
	}
}

bool symbol_table_add_elf(struct symbol_table *table, Elf *elf, unsigned type)
{
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		if (gelf_getshdr(section, &header) && header.sh_type == type) {
			add_section(table, elf, elf_getdata(section, NULL), header.sh_link);
			return true;
		}
	}
	return false;
}

void symbol_table_add_kernel(struct symbol_table *table)
{
	FILE *list = fopen("/proc/kallsyms", "re");
	if (!list)
		return;
	ARRAY(char) names = {0};
	for (char text[KIB], *line; fgets(text, sizeof text, list);) {
		uint64_t elf_addr = strtoull(text, &line, 16);
		if (!elf_addr || strlen(line) < 4 || !strchr("tTwW", line[1]) ||
		    text_starts_with(line + 3, "__pfx_"))
			continue;
		uint32_t length = (uint32_t)strcspn(line + 3, "\t\n");
		ARRAY_PUSH(table->symbols, {.elf_addr = elf_addr, .size = names.count});
		ARRAY_RESIZE(names, names.count + length + 1);
		memcpy(names.items + names.count - length - 1, line + 3, length);
	}
	fclose(list);
	const char *kept = names.count ? pool_bytes(&table->names, names.items, names.count) : "";
	ARRAY_EACH (symbol, table->symbols) {
		symbol->name = kept + symbol->size;
		symbol->size = 0;
	}
	ARRAY_FREE(names);
}

void symbol_table_sort(struct symbol_table *table)
{
	ARRAY_SORT(table->symbols, compare_leading_key);
}

void symbol_table_deinit(struct symbol_table *table)
{
	ARRAY_FREE(table->symbols);
	ARRAY_FREE(table->unwind_ranges);
	pool_deinit(&table->names);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t elf_addr)
{
	uint32_t rank = ARRAY_RANK(table->symbols, elf_addr);
	for (uint32_t back = 1; back <= MIN(rank, NESTED_SYMBOLS); back++) {
		const struct symbol *symbol = &table->symbols.items[rank - back];
		if (elf_addr - symbol->elf_addr < symbol->size)
			return symbol;
	}
	return NULL;
}

struct symbol symbol_table_find_loosely(const struct symbol_table *table, uint64_t elf_addr)
{
	uint32_t rank = ARRAY_RANK(table->unwind_ranges, elf_addr);
	struct symbol range = rank ? table->unwind_ranges.items[rank - 1] : (struct symbol){0};
	rank = ARRAY_RANK(table->symbols, elf_addr);
	struct symbol label = rank ? table->symbols.items[rank - 1] : (struct symbol){0};

	if (elf_addr - range.elf_addr < range.size) {
		if (label.size == 0 && label.elf_addr >= range.elf_addr) {
			label.size = (uint32_t)(range.elf_addr + range.size - label.elf_addr);
			return label;
		}
		return range;
	}
	if (label.size || label.elf_addr <= range.elf_addr || rank == table->symbols.count)
		return (struct symbol){0};
	label.size =
	        (uint32_t)MIN(table->symbols.items[rank].elf_addr - label.elf_addr, UINT32_MAX);
	return label;
}

static bool is_better(const struct symbol *a, const struct symbol *b)
{
	int order = COMPARE(a->size == 0, b->size == 0);
	if (!order)
		order = COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	if (!order) /* one @ marks an outdated version, such as cfree for free */
		order = COMPARE(strchr(a->name, '@') && !strstr(a->name, "@@"),
		                strchr(b->name, '@') && !strstr(b->name, "@@"));
	if (!order)
		order = COMPARE(a->unit != 0, b->unit != 0);
	if (!order)
		order = COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"));
	return (order ? order : strcmp(a->name, b->name)) < 0;
}

const struct symbol *symbol_table_aliases(const struct symbol_table *table,
                                          const struct symbol *symbol, const struct symbol **first,
                                          uint32_t *count)
{
	uint32_t start = ARRAY_RANK(table->symbols, symbol->elf_addr - 1);
	*first = &table->symbols.items[start];
	*count = ARRAY_RANK(table->symbols, symbol->elf_addr) - start;

	const struct symbol *best = symbol;
	for (uint32_t i = 0; i < *count; i++)
		if (i == 0 || is_better(*first + i, best))
			best = *first + i;
	return best;
}

uint32_t symbol_table_origin_unit(const struct symbol_table *table, const struct symbol *symbol)
{
	/* Link-time optimisation numbers static functions of one name, and loses their units. */
	const char *private = strstr(symbol->name, ".lto_priv.");
	if (private)
		return UINT32_MAX - (uint32_t)strtoul(private + strlen(".lto_priv."), NULL, 10);

	size_t length = symbol_base_length(symbol->name);
	if (!symbol->unit || symbol->name[length] != '.')
		return symbol->unit;

	uint32_t unit = symbol->unit;
	ARRAY_EACH (other, table->symbols) {
		if ((other->unit && other->unit != symbol->unit) ||
		    strncmp(other->name, symbol->name, length) != 0 || other->name[length])
			continue;
		if (other->unit)
			return other->unit;
		unit = 0;
	}
	return unit;
}
