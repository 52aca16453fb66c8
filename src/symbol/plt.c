/* Names PLT entries. Linkers lay them out in many ways, but each entry jumps through a slot that
 * a relocation names. */
#include "ptop/base/interner.h"
#include "ptop/image/aarch64.h"
#include "ptop/image/elf_file.h"
#include "ptop/symbol/symbol_table.h"

struct slots {
	struct interner addresses;
	ARRAY(const char *) names;
};

/* How a processor's relocations are numbered, and how its entries are found. */
struct plt_format {
	uint64_t chosen_at_load, jump_slot, data_slot;
	void (*add_entries)(struct symbol_table *table, const struct slots *slots, Elf *elf,
	                    const char *section);
};

static bool read_relocation(Elf_Data *data, unsigned type, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;
	if (type == SHT_RELA)
		return gelf_getrela(data, index, relocation) != NULL;
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
	return true;
}

static void add_slots(struct slots *slots, const struct symbol_table *table, Elf *elf,
                      const struct plt_format *format, Elf_Scn *section, const GElf_Shdr *header)
{
	GElf_Shdr symbols_header = {0};
	Elf_Scn *symbols = elf_getscn(elf, header->sh_link);
	gelf_getshdr(symbols, &symbols_header);
	Elf_Data *data = elf_getdata(section, NULL), *symbol_data = elf_getdata(symbols, NULL);

	GElf_Rela relocation;
	for (int i = 0; read_relocation(data, header->sh_type, i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);
		const char *name = NULL;
		GElf_Sym symbol;
		if (type == format->chosen_at_load) {
			const struct symbol *chooser = symbol_table_find(
			                            table, (uint64_t)relocation.r_addend),
			                    *first;
			uint32_t count;
			name = chooser ? symbol_table_aliases(table, chooser, &first, &count)->name
			               : NULL;
		} else if ((type == format->jump_slot || type == format->data_slot) &&
		           gelf_getsym(symbol_data, (int)GELF_R_SYM(relocation.r_info), &symbol)) {
			name = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
		}
		if (name)
			*ARRAY_SLOT(slots->names,
			            interner_add(&slots->addresses, relocation.r_offset)) = name;
	}
}

static uint64_t section_elf_addr(Elf *elf, const char *name)
{
	GElf_Shdr header;
	return gelf_getshdr(elf_file_section(elf, name), &header) ? header.sh_addr : 0;
}

static void add_entry(struct symbol_table *table, const struct slots *slots, uint64_t slot_elf_addr,
                      uint64_t elf_addr, uint32_t size)
{
	uint32_t slot = interner_find(&slots->addresses, slot_elf_addr);
	if (slot == NONE || !slots->names.items)
		return;
	const char *target = slots->names.items[slot];
	AUTO_FREE char *label = string_format("%.*s@plt", (int)strcspn(target, "@"), target);
	ARRAY_PUSH(table->symbols, {elf_addr, pool_string(&table->names, label), size, 0});
}

static void add_x86_entries(struct symbol_table *table, const struct slots *slots, Elf *elf,
                            const char *name)
{
	struct bytes code = elf_file_bytes(elf, name);
	uint64_t start = section_elf_addr(elf, name);
	uint64_t got =
	        section_elf_addr(elf, elf_file_section(elf, ".got.plt") ? ".got.plt" : ".got");
	bool wide = gelf_getclass(elf) == ELFCLASS64;
	bool short_entries = code.size >= 8 && code.start[0] == 0xff && code.start[6] == 0x66;
	uint32_t entry_size = short_entries ? 8 : 16;

	for (size_t at = 0; at + 6 <= code.size; at++) {
		uint8_t form = code.start[at + 1];
		if (code.start[at] != 0xff || (form != 0x25 && form != 0xa3))
			continue;
		uint64_t base = form == 0xa3 ? got : wide ? start + at + 6 : 0;
		add_entry(table, slots, base + (uint64_t)(int32_t)bytes_number(code, at + 2, 4),
		          start + at - at % entry_size, entry_size);
	}
}

/* Branch protection adds a landing pad before an entry's instructions, or a check among them. */
static void add_aarch64_entries(struct symbol_table *table, const struct slots *slots, Elf *elf,
                                const char *name)
{
	const uint32_t step = AARCH64_INSTRUCTION_SIZE, landing_pad = 0xd503245f,
	               check = 0xd503219f;
	struct bytes code = elf_file_bytes(elf, name);
	uint64_t start = section_elf_addr(elf, name);
	for (size_t at = 0; at < code.size; at += step) {
		uint64_t slot_elf_addr =
		        aarch64_plt_slot(bytes_number(code, at, 2 * step), start + at);
		uint32_t before = bytes_number(code, at - step, step) == landing_pad ? step : 0;
		uint32_t among =
		        bytes_number(code, at + (size_t)3 * step, step) == check ? step : 0;
		if (slot_elf_addr)
			add_entry(table, slots, slot_elf_addr, start + at - before,
			          before + 4 * step + among);
	}
}

void symbol_table_add_plt(struct symbol_table *table, Elf *elf)
{
	/* i386 numbers its slots as x86-64 does. */
	static const struct plt_format x86 = {R_X86_64_IRELATIVE, R_X86_64_JUMP_SLOT,
	                                      R_X86_64_GLOB_DAT, add_x86_entries};
	static const struct plt_format aarch64 = {R_AARCH64_IRELATIVE, R_AARCH64_JUMP_SLOT,
	                                          R_AARCH64_GLOB_DAT, add_aarch64_entries};
	GElf_Ehdr file;
	const struct plt_format *format =
	        gelf_getehdr(elf, &file) && file.e_machine == EM_AARCH64 ? &aarch64 : &x86;
	struct slots slots = {0};
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
			add_slots(&slots, table, elf, format, section, &header);
	}

	static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
	for (size_t i = 0; elf && i < LENGTH(sections); i++)
		format->add_entries(table, &slots, elf, sections[i]);
	interner_deinit(&slots.addresses);
	ARRAY_FREE(slots.names);
}
