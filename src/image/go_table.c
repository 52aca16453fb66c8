/* Layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's runtime package. */
#include "ptop/image/go_table.h"

#include "ptop/base/cursor.h"
#include "ptop/base/memory.h"

/* Offsets that differ between versions. A first line of 0 means that there is none. */
struct go_layout {
	uint32_t magic;
	unsigned function_first_line, function_flags, function_data_count, function_size;
	unsigned call_name, call_parent_offset, call_first_line, call_size;
	unsigned module_function_data; /* in words */
};

static const struct go_layout layouts[] = {
        {0xfffffff0, 0, 37, 39, 40, 12, 16, 0, 20, 38}, /* 1.18 */
        {0xfffffff1, 36, 41, 43, 44, 4, 8, 12, 16, 40}, /* 1.20 */
};

enum {
	FUNCTION_NAME = 4,
	FUNCTION_SP_VALUES = 16,
	FUNCTION_FILE_VALUES = 20,
	FUNCTION_LINE_VALUES = 24,
	FUNCTION_VALUE_COUNT = 28,
	FUNCTION_UNIT = 32,
};

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2
};
enum {
	VALUES_INLINE_INDEX = 2,
	DATA_INLINE_TREE = 3
};
enum {
	MODULE_NAMES = 1,
	MODULE_TEXT = 22
}; /* in words */

static struct bytes bytes_from(struct bytes bytes, uint64_t offset)
{
	return bytes_slice(bytes, offset, bytes.size);
}

/* The runtime's moduledata starts with the addresses of the table and of its names. */
static struct bytes find_module_data(Elf *elf, uint64_t table_elf_addr, uint64_t names_elf_addr,
                                     unsigned word)
{
	static const char *const homes[] = {".go.module", ".noptrdata", ".data"};
	for (size_t i = 0; i < LENGTH(homes); i++) {
		struct bytes data = elf_file_bytes(elf, homes[i]);
		for (size_t at = 0; at < data.size; at += word)
			if (bytes_number(data, at, word) == table_elf_addr &&
			    bytes_number(data, at + (size_t)MODULE_NAMES * word, word) ==
			            names_elf_addr)
				return bytes_from(data, at);
	}
	return (struct bytes){0};
}

static const struct go_layout *find_layout(struct bytes table)
{
	for (size_t i = 0; i < LENGTH(layouts); i++)
		if (bytes_number(table, 0, 4) == layouts[i].magic)
			return &layouts[i];
	return NULL;
}

void go_table_init(struct go_table *table, Elf *elf)
{
	*table = (struct go_table){0};
	const char *name =
	        elf_file_section(elf, ".gopclntab") ? ".gopclntab" : ".data.rel.ro.gopclntab";
	struct bytes bytes = elf_file_bytes(elf, name);
	unsigned word = (unsigned)bytes_number(bytes, 7, 1);
	GElf_Shdr section;
	const struct go_layout *layout = find_layout(bytes);
	if (!layout || (word != 4 && word != 8) ||
	    !gelf_getshdr(elf_file_section(elf, name), &section))
		return;

	uint64_t header[8];
	for (unsigned i = 0; i < LENGTH(header); i++)
		header[i] = bytes_number(bytes, 8 + i * word, word);
	struct bytes module =
	        find_module_data(elf, section.sh_addr, section.sh_addr + header[3], word);
	*table = (struct go_table){
	        .layout = layout,
	        .instruction_size = (uint32_t)bytes_number(bytes, 6, 1),
	        .names = bytes_from(bytes, header[3]),
	        .units = bytes_from(bytes, header[4]),
	        .files = bytes_from(bytes, header[5]),
	        .values = bytes_from(bytes, header[6]),
	        .functions = bytes_from(bytes, header[7]),
	        .text_elf_addr = module.size
	                                 ? bytes_number(module, (uint64_t)MODULE_TEXT * word, word)
	                                 : header[2],
	};
	if (module.size)
		table->function_data = elf_file_bytes_at(
		        elf,
		        bytes_number(module, (uint64_t)layout->module_function_data * word, word));
	if (table->text_elf_addr && header[0] < table->functions.size / 8)
		table->function_count = (uint32_t)header[0];
}

static uint64_t entry_elf_addr(const struct go_table *table, uint64_t index)
{
	return table->text_elf_addr + bytes_number(table->functions, index * 8, 4);
}

bool go_table_find(const struct go_table *table, uint64_t elf_addr, struct go_function *function)
{
	uint64_t low = 0, high = table->function_count;
	if (!high || elf_addr < entry_elf_addr(table, low) ||
	    elf_addr >= entry_elf_addr(table, high))
		return false;
	while (high - low > 1) {
		uint64_t middle = (low + high) / 2;
		*(entry_elf_addr(table, middle) <= elf_addr ? &low : &high) = middle;
	}

	struct bytes record =
	        bytes_from(table->functions, bytes_number(table->functions, low * 8 + 4, 4));
	uint64_t flags = bytes_number(record, table->layout->function_flags, 1);
	*function = (struct go_function){
	        .name = bytes_string(table->names, bytes_number(record, FUNCTION_NAME, 4)),
	        .elf_addr = entry_elf_addr(table, low),
	        .size = entry_elf_addr(table, high) - entry_elf_addr(table, low),
	        .record = record,
	        .switches_stack = flags & FLAG_WRITES_SP,
	};
	/* These two leave the goroutine for the scheduler's stack, and never come back. */
	function->is_root = flags & FLAG_TOP_FRAME ||
	                    strcmp(function->name, "runtime.mcall") == 0 ||
	                    strcmp(function->name, "runtime.morestack") == 0;
	function->is_injected = strcmp(function->name, "runtime.asyncPreempt") == 0 ||
	                        strcmp(function->name, "runtime.sigpanic") == 0;
	return true;
}

/* Runs the list of value changes whose offset stands in `field`, up to an address. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        uint64_t field, uint64_t elf_addr)
{
	uint64_t offset = bytes_number(function->record, field, 4);
	struct cursor cursor = cursor_at(table->values, offset);
	uint32_t value = UINT32_MAX;
	for (uint64_t reached = function->elf_addr; offset && !cursor.overrun;) {
		uint32_t change = (uint32_t)cursor_uleb(&cursor);
		if (!change && reached != function->elf_addr)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		reached += cursor_uleb(&cursor) * table->instruction_size;
		if (elf_addr < reached)
			return (int32_t)value;
	}
	return -1;
}

int32_t go_function_frame_size(const struct go_table *table, const struct go_function *function,
                               uint64_t elf_addr)
{
	return value_at(table, function, FUNCTION_SP_VALUES, elf_addr);
}

static struct bytes inlined_call_at(const struct go_table *table,
                                    const struct go_function *function, uint64_t elf_addr)
{
	uint64_t value_count = bytes_number(function->record, FUNCTION_VALUE_COUNT, 4);
	if (value_count <= VALUES_INLINE_INDEX ||
	    bytes_number(function->record, table->layout->function_data_count, 1) <=
	            DATA_INLINE_TREE)
		return (struct bytes){0};

	int32_t index = value_at(table, function,
	                         table->layout->function_size + 4 * VALUES_INLINE_INDEX, elf_addr);
	uint64_t tree = bytes_number(
	        function->record,
	        table->layout->function_size + 4 * (value_count + DATA_INLINE_TREE), 4);
	return index < 0 ? (struct bytes){0}
	                 : bytes_from(table->function_data,
	                              tree + (uint64_t)index * table->layout->call_size);
}

static uint32_t first_line(struct bytes record, unsigned offset)
{
	return offset ? (uint32_t)bytes_number(record, offset, 4) : 0;
}

static struct go_frame position_at(const struct go_table *table, const struct go_function *function,
                                   uint64_t elf_addr)
{
	int32_t file = value_at(table, function, FUNCTION_FILE_VALUES, elf_addr);
	int32_t line = value_at(table, function, FUNCTION_LINE_VALUES, elf_addr);
	uint64_t slot = bytes_number(function->record, FUNCTION_UNIT, 4) + (uint64_t)file;
	return (struct go_frame){
	        .name = function->name,
	        .file = file < 0 ? ""
	                         : bytes_string(table->files,
	                                        bytes_number(table->units, slot * 4, 4)),
	        .line = (uint32_t)MAX(line, 0),
	        .first_line = first_line(function->record, table->layout->function_first_line),
	};
}

unsigned go_function_frames(const struct go_table *table, const struct go_function *function,
                            uint64_t elf_addr, struct go_frame *frames, unsigned capacity)
{
	for (unsigned count = 0;; count++) {
		frames[count] = position_at(table, function, elf_addr);
		struct bytes call = inlined_call_at(table, function, elf_addr);
		if (call.size < table->layout->call_size || count + 1 == capacity)
			return count + 1;
		frames[count].name =
		        bytes_string(table->names, bytes_number(call, table->layout->call_name, 4));
		frames[count].first_line = first_line(call, table->layout->call_first_line);
		elf_addr = function->elf_addr +
		           bytes_number(call, table->layout->call_parent_offset, 4);
	}
}
