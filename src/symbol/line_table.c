#include "ptop/symbol/line_table.h"

#include "ptop/image/cursor.h"

#include <dwarf.h>

struct header_reader {
	struct cursor cursor;
	const struct line_sections *sections;
	unsigned offset_size;
	const char *compile_directory;
	ARRAY(const char *) directories;
};

struct file_entry {
	const char *path;
	uint64_t directory;
};

static const char *read_form(struct header_reader *reader, uint64_t form, uint64_t *number)
{
	struct cursor *cursor = &reader->cursor;
	switch (form) {
	case DW_FORM_string:
		return cursor_string(cursor);
	case DW_FORM_line_strp:
		return bytes_string(reader->sections->line_strings,
		                    cursor_number(cursor, reader->offset_size));
	case DW_FORM_strp:
		return bytes_string(reader->sections->strings,
		                    cursor_number(cursor, reader->offset_size));
	case DW_FORM_udata:
		*number = cursor_uleb(cursor);
		break;
	case DW_FORM_data1:
	case DW_FORM_data2:
		*number = cursor_number(cursor, form == DW_FORM_data1 ? 1 : 2);
		break;
	case DW_FORM_data16:
		cursor_take(cursor, 16);
		break;
	default:
		cursor_take(cursor, UINT64_MAX);
	}
	return "";
}

/* Drops "./" and doubled slashes, so that one file has one name. ".." stays: it may cross a link.
 */
static char *tidy_path(char *path)
{
	char *end = path;
	for (const char *at = path; *at; at++) {
		bool after_slash = end > path && end[-1] == '/';
		if (after_slash && (*at == '/' || (at[0] == '.' && at[1] == '/')))
			continue;
		*end++ = *at;
	}
	*end = '\0';
	return path;
}

static void add_file(struct line_table *table, const struct header_reader *reader,
                     struct file_entry entry)
{
	const char *directory = entry.directory < reader->directories.count
	                                ? reader->directories.items[entry.directory]
	                                : "";
	const char *base = entry.directory && *directory != '/' ? reader->compile_directory : "";
	if (*entry.path == '/')
		base = directory = "";
	ARRAY_PUSH(table->files,
	           tidy_path(string_format("%.4096s%s%.4096s%s%.4096s", base, *base ? "/" : "",
	                                   directory, *directory ? "/" : "", entry.path)));
}

static void read_entries_v5(struct line_table *table, struct header_reader *reader,
                            bool directories)
{
	uint64_t field_count = cursor_number(&reader->cursor, 1);
	struct cursor fields = reader->cursor;
	for (uint64_t i = 0; i < 2 * field_count; i++)
		cursor_uleb(&reader->cursor);

	for (uint64_t count = cursor_uleb(&reader->cursor);
	     count && field_count && !reader->cursor.overrun; count--) {
		struct file_entry entry = {"", 0};
		struct cursor field = fields;
		for (uint64_t i = 0; i < field_count; i++) {
			uint64_t content = cursor_uleb(&field), number = 0;
			const char *text = read_form(reader, cursor_uleb(&field), &number);
			entry.path = content == DW_LNCT_path ? text : entry.path;
			entry.directory =
			        content == DW_LNCT_directory_index ? number : entry.directory;
		}
		if (directories)
			ARRAY_PUSH(reader->directories, entry.path);
		else
			add_file(table, reader, entry);
	}
}

static void read_entries_v4(struct line_table *table, struct header_reader *reader)
{
	ARRAY_PUSH(reader->directories, reader->compile_directory);
	for (const char *path; *(path = cursor_string(&reader->cursor));)
		ARRAY_PUSH(reader->directories, path);

	ARRAY_PUSH(table->files, NULL);
	for (const char *path; *(path = cursor_string(&reader->cursor));) {
		add_file(table, reader, (struct file_entry){path, cursor_uleb(&reader->cursor)});
		cursor_uleb(&reader->cursor); /* time */
		cursor_uleb(&reader->cursor); /* size */
	}
}

void line_table_init(struct line_table *table, const struct line_sections *sections,
                     uint64_t offset, const char *compile_directory)
{
	*table = (struct line_table){0};
	struct header_reader reader = {
	        .sections = sections, .offset_size = 4, .compile_directory = compile_directory};
	struct cursor unit = cursor_at(sections->line, offset);
	uint64_t length = cursor_number(&unit, 4);
	if (length == UINT32_MAX) {
		reader.offset_size = 8;
		length = cursor_number(&unit, 8);
	}
	unit = cursor_at(cursor_take(&unit, length), 0);
	uint64_t version = cursor_number(&unit, 2);
	cursor_take(&unit, version >= 5 ? 2 : 0); /* address and segment sizes */
	reader.cursor = cursor_at(cursor_take(&unit, cursor_number(&unit, reader.offset_size)), 0);

	table->program = cursor_take(&unit, unit.left);
	table->instruction_size = (uint8_t)cursor_number(&reader.cursor, 1);
	cursor_take(&reader.cursor, version >= 4); /* operations an instruction */
	table->starts_as_statement = cursor_number(&reader.cursor, 1);
	table->line_base = (int8_t)cursor_number(&reader.cursor, 1);
	table->line_range = (uint8_t)cursor_number(&reader.cursor, 1);
	table->opcode_base = (uint8_t)cursor_number(&reader.cursor, 1);
	table->opcode_lengths = cursor_take(&reader.cursor, table->opcode_base - 1U);
	if (version >= 5) {
		read_entries_v5(table, &reader, true);
		read_entries_v5(table, &reader, false);
	} else {
		read_entries_v4(table, &reader);
	}
	ARRAY_FREE(reader.directories);
}

void line_table_deinit(struct line_table *table)
{
	ARRAY_EACH (file, table->files)
		free(*file);
	ARRAY_FREE(table->files);
	ARRAY_FREE(table->rows);
}

const char *line_table_file(const struct line_table *table, uint64_t number)
{
	return number < table->files.count ? table->files.items[number] : NULL;
}

struct line_machine {
	const struct line_table *table;
	void (*take)(struct line_machine *machine);
	struct line_row row;
	uint32_t column;
	bool is_statement, discarded;
};

static void emit(struct line_machine *machine)
{
	if (!machine->discarded)
		machine->take(machine);
}

static void begin_sequence(struct line_machine *machine)
{
	machine->row = (struct line_row){.file = 1, .line = 1};
	machine->column = 0;
	machine->is_statement = machine->table->starts_as_statement;
}

static void run_extended(struct line_machine *machine, struct cursor *program)
{
	struct cursor operation = cursor_at(cursor_take(program, cursor_uleb(program)), 0);
	uint64_t opcode = cursor_number(&operation, 1);
	if (opcode == DW_LNE_set_address) {
		machine->row.elf_addr = cursor_number(&operation, (unsigned)operation.left);
		machine->discarded = is_discarded(machine->row.elf_addr);
	} else if (opcode == DW_LNE_end_sequence) {
		machine->row.file = NONE;
		emit(machine);
		begin_sequence(machine);
	}
}

static void run_standard(struct line_machine *machine, struct cursor *program, uint64_t opcode)
{
	const struct line_table *table = machine->table;
	struct line_row *row = &machine->row;
	switch (opcode) {
	case DW_LNS_copy:
		emit(machine);
		break;
	case DW_LNS_advance_pc:
		row->elf_addr += cursor_uleb(program) * table->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)cursor_leb128(program, true);
		break;
	case DW_LNS_set_file:
		row->file = (uint32_t)cursor_uleb(program);
		break;
	case DW_LNS_set_column:
		machine->column = (uint32_t)cursor_uleb(program);
		break;
	case DW_LNS_negate_stmt:
		machine->is_statement = !machine->is_statement;
		break;
	case DW_LNS_const_add_pc:
		row->elf_addr += (uint64_t)((255U - table->opcode_base) / table->line_range) *
		                 table->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->elf_addr += cursor_number(program, 2);
		break;
	default:
		for (uint64_t i = bytes_number(table->opcode_lengths, opcode - 1, 1); i > 0; i--)
			cursor_uleb(program);
	}
}

static void run_program(struct line_machine *machine)
{
	const struct line_table *table = machine->table;
	struct cursor program = cursor_at(table->program, 0);
	begin_sequence(machine);
	while (program.left && table->line_range) {
		uint64_t opcode = cursor_number(&program, 1);
		if (opcode == 0) {
			run_extended(machine, &program);
		} else if (opcode < table->opcode_base) {
			run_standard(machine, &program, opcode);
		} else {
			unsigned special = (unsigned)opcode - table->opcode_base;
			machine->row.elf_addr +=
			        (uint64_t)(special / table->line_range) * table->instruction_size;
			machine->row.line +=
			        (uint32_t)(table->line_base + (int)(special % table->line_range));
			emit(machine);
		}
	}
}

struct row_keeper {
	struct line_machine machine;
	struct line_table *table;
	bool out_of_order;
};

/* Of several rows at one address the last counts, and a row that repeats its line adds nothing. */
static void keep_row(struct line_machine *machine)
{
	struct row_keeper *keeper = container_of(machine, struct row_keeper, machine);
	struct line_table *table = keeper->table;
	struct line_row row = machine->row;
	if (table->rows.count && ARRAY_LAST(table->rows).elf_addr == row.elf_addr)
		table->rows.count--;
	else if (table->rows.count && ARRAY_LAST(table->rows).elf_addr > row.elf_addr)
		keeper->out_of_order = true;
	if (!table->rows.count || ARRAY_LAST(table->rows).file != row.file ||
	    ARRAY_LAST(table->rows).line != row.line)
		ARRAY_PUSH(table->rows, row);
}

/* Where one sequence ends and the next begins, the end sorts first. */
static int compare_rows(const void *left, const void *right)
{
	const struct line_row *a = left, *b = right;
	return a->elf_addr != b->elf_addr ? COMPARE(a->elf_addr, b->elf_addr)
	                                  : COMPARE(b->file, a->file);
}

static void read_rows(struct line_table *table)
{
	struct row_keeper keeper = {{.table = table, .take = keep_row}, table, false};
	run_program(&keeper.machine);
	if (keeper.out_of_order)
		ARRAY_SORT(table->rows, compare_rows);
	table->rows_read = true;
}

const struct line_row *line_table_find(struct line_table *table, uint64_t elf_addr)
{
	if (!table->rows_read)
		read_rows(table);
	uint32_t rank = ARRAY_RANK(table->rows, elf_addr);
	return rank && table->rows.items[rank - 1].file != NONE ? &table->rows.items[rank - 1]
	                                                        : NULL;
}

struct span_maker {
	struct line_machine machine;
	span_visitor *visit;
	void *context;
	struct line_span open;
};

static void make_span(struct line_machine *machine)
{
	struct span_maker *maker = container_of(machine, struct span_maker, machine);
	maker->open.end = machine->row.elf_addr;
	if (maker->open.file)
		maker->visit(&maker->open, maker->context);
	maker->open = (struct line_span){
	        .start = machine->row.elf_addr,
	        .file = line_table_file(machine->table, machine->row.file),
	        .line = machine->row.line,
	        .column = machine->column,
	        .is_statement = machine->is_statement,
	};
}

void line_table_each_span(const struct line_table *table, span_visitor *visit, void *context)
{
	struct span_maker maker = {{.table = table, .take = make_span}, visit, context, {0}};
	run_program(&maker.machine);
}
