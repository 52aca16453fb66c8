#include "ptop/unwind/expression.h"

#include "ptop/base/memory.h"

#include <dwarf.h>

struct machine {
	const struct registers *registers;
	struct stack_memory *memory;
	uint64_t cfa;
	uint64_t stack[16];
	unsigned depth;
	bool failed;
	bool is_value; /* the result is the register's value, not the address that holds it */
};

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth == LENGTH(machine->stack))
		machine->failed = true;
	else
		machine->stack[machine->depth++] =
		        word_truncate(machine->registers->architecture, value);
}

static uint64_t pop(struct machine *machine)
{
	machine->failed |= machine->depth == 0;
	return machine->depth ? machine->stack[--machine->depth] : 0;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	if (registers_know(machine->registers, number))
		push(machine, machine->registers->values[number] + offset);
	else
		machine->failed = true;
}

static void dereference(struct machine *machine)
{
	uint64_t value = 0;
	uint64_t runtime_addr = pop(machine);
	machine->failed |= machine->failed ||
	                   !stack_memory_read(machine->memory, runtime_addr,
	                                      machine->registers->architecture->word_size, &value);
	push(machine, value);
}

static uint64_t combine(struct machine *machine, uint8_t atom)
{
	uint64_t right = pop(machine), left = pop(machine);
	switch (atom) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_shl:
		return left << (right & 63);
	case DW_OP_shr:
		return left >> (right & 63);
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	default:
		machine->failed = true;
		return 0;
	}
}

static void execute(struct machine *machine, const Dwarf_Op *op)
{
	uint8_t atom = op->atom;
	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		push(machine, atom - DW_OP_lit0);
	else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		push(machine, op->number);
	else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		push_register(machine, atom - DW_OP_breg0, op->number);
	else if (atom == DW_OP_bregx)
		push_register(machine, op->number, op->number2);
	else if (atom == DW_OP_regx)
		push_register(machine, op->number, 0);
	else if (atom == DW_OP_call_frame_cfa)
		push(machine, machine->cfa);
	else if (atom == DW_OP_plus_uconst)
		push(machine, pop(machine) + op->number);
	else if (atom == DW_OP_deref)
		dereference(machine);
	else if (atom == DW_OP_drop)
		pop(machine);
	else if (atom != DW_OP_stack_value)
		push(machine, combine(machine, atom));
	machine->is_value |= atom == DW_OP_regx || atom == DW_OP_stack_value;
}

static bool evaluate(struct machine machine, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
	for (size_t i = 0; i < count && !machine.failed; i++)
		execute(&machine, &ops[i]);
	if (!machine.is_value)
		dereference(&machine);
	*result = pop(&machine);
	return !machine.failed;
}

bool expression_step(Dwarf_Frame *frame, struct registers *registers, struct stack_memory *memory)
{
	const struct architecture *architecture = registers->architecture;
	struct machine machine = {.registers = registers, .memory = memory, .is_value = true};
	Dwarf_Op *ops, storage[3];
	size_t count;
	uint64_t value;
	if (dwarf_frame_cfa(frame, &ops, &count) < 0 || !evaluate(machine, ops, count, &value))
		return false;
	machine.cfa = value;
	machine.is_value = false;

	struct registers caller = *registers;
	unsigned column = (unsigned)dwarf_frame_info(frame, NULL, NULL, NULL);
	caller.known &=
	        architecture->callee_saved | (architecture->link ? REGISTER_BIT(column) : 0);
	registers_set(&caller, architecture->sp, machine.cfa);
	for (unsigned i = 0; i < architecture->register_count; i++) {
		if (dwarf_frame_register(frame, (int)i, storage, &ops, &count) < 0 || count == 0)
			continue;
		if (evaluate(machine, ops, count, &value))
			registers_set(&caller, i, value);
		else
			caller.known &= ~REGISTER_BIT(i);
	}
	if (column != architecture->pc && registers_know(&caller, column)) {
		registers_set(&caller, architecture->pc, caller.values[column]);
		caller.known &= ~REGISTER_BIT(column);
	}
	*registers = caller;
	return registers_know(registers, architecture->pc) &&
	       registers_know(registers, architecture->sp);
}
