/* Runs a line table's program, to find the row at an address or to visit every span. */
#include "ptop/base/cursor.h"
#include "ptop/symbol/line_table.h"

#include <dwarf.h>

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
