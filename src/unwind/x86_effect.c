#include "ptop/unwind/effect.h"

#include "ptop/unwind/x86_instruction.h"

enum {
	SP = 4,
	FP = 5,
	R11 = 11,
	MEMORY = 16
}; /* as instructions number them */

static unsigned register_field(const struct instruction *instruction)
{
	return (instruction->modrm >> 3 & 7U) | (instruction->rex & 4U) << 1;
}

static unsigned base_field(const struct instruction *instruction)
{
	return (instruction->modrm & 7U) | (instruction->rex & 1U) << 3;
}

static unsigned operand_field(const struct instruction *instruction)
{
	return instruction->modrm < 0xc0 ? MEMORY : base_field(instruction);
}

static struct effect effect_by(enum effect_kind kind, int64_t amount)
{
	return (struct effect){.kind = kind, .amount = amount};
}

static struct effect effect_if(bool condition, enum effect_kind kind)
{
	return effect_by(condition ? kind : EFFECT_NONE, 0);
}

static struct effect of_arithmetic(const struct instruction *instruction)
{
	enum {
		ADD = 0,
		SUBTRACT = 5,
		COMPARE = 7
	};
	unsigned operation = register_field(instruction), operand = operand_field(instruction);
	if ((operand != SP && operand != R11) || (operation != ADD && operation != SUBTRACT))
		return effect_if(operand == SP && operation != COMPARE, EFFECT_VARIES);
	return effect_by(operand == SP ? EFFECT_ADD : EFFECT_ADD_TO_LIMIT,
	                 operation == ADD ? instruction->immediate : -instruction->immediate);
}

static struct effect of_move(unsigned from, unsigned to, int64_t offset)
{
	if (to == SP)
		return effect_by(from == SP   ? EFFECT_ADD
		                 : from == FP ? EFFECT_FROM_FP
		                              : EFFECT_VARIES,
		                 offset);
	if (from == SP && to == R11)
		return effect_by(EFFECT_SET_LIMIT, offset);
	return effect_if(from == SP && to == FP && !offset, EFFECT_SET_FP);
}

static struct effect of_pop(unsigned encoded, int64_t word)
{
	static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
	return (struct effect){.kind = EFFECT_LOAD,
	                       .amount = word,
	                       .count = 1,
	                       .numbers = {word == 8 ? numbers[encoded] : encoded}};
}

static struct effect of_indirect(const struct instruction *instruction, int64_t word)
{
	enum {
		CALL = 2,
		JUMP = 4,
		PUSH = 6
	};
	unsigned operation = register_field(instruction);
	if (operation == PUSH)
		return effect_by(EFFECT_ADD, -word);
	return operation == CALL ? effect_by(EFFECT_INDIRECT_CALL, 0)
	                         : effect_if(operation == JUMP, EFFECT_INDIRECT_JUMP);
}

static struct effect effect_of(const struct instruction *instruction, int64_t word)
{
	unsigned named = register_field(instruction), operand = operand_field(instruction);
	switch (instruction->opcode) {
	case 0x01: /* add */
		return effect_by(operand == SP ? EFFECT_VARIES : EFFECT_SUM, 0);
	case 0x29: /* sub */
		return effect_if(operand == SP, EFFECT_VARIES);
	case 0x03:
	case 0x2b:
		return effect_if(named == SP, EFFECT_VARIES);
	case 0x39: /* cmp */
		return effect_if(operand == SP && named == R11, EFFECT_REACH_LIMIT);
	case 0x50 ... 0x57: /* push */
	case 0x68:
	case 0x6a:
	case 0x9c:
		return effect_by(EFFECT_ADD, -word);
	case 0x58 ... 0x5f:
		return of_pop((instruction->opcode & 7) | (instruction->rex & 1U) << 3, word);
	case 0x8f: /* pop, into memory or the flags */
	case 0x9d:
		return effect_by(EFFECT_ADD, word);
	case 0x70 ... 0x7f:
	case TWO_BYTE_OPCODE + 0x80 ... TWO_BYTE_OPCODE + 0x8f:
		return effect_by(EFFECT_BRANCH, instruction->immediate);
	case 0x81:
	case 0x83:
		return of_arithmetic(instruction);
	case 0x89: /* mov */
		return of_move(named, operand, 0);
	case 0x8b:
		return of_move(operand, named, 0);
	case 0x8d: /* lea */
		return of_move(base_field(instruction), named, instruction->displacement);
	case 0xc2:
	case 0xc3:
		return effect_by(EFFECT_RETURN, instruction->immediate);
	case 0xc9: /* leave */
		return effect_by(EFFECT_FROM_FP, word);
	case 0xcc: /* int3, hlt, ud2 */
	case 0xf4:
	case TWO_BYTE_OPCODE + 0x0b:
		return effect_by(EFFECT_TRAP, 0);
	case 0xe8: /* i386 code reads its own address by calling the next instruction */
		return instruction->immediate ? effect_by(EFFECT_CALL, instruction->immediate)
		                              : effect_by(EFFECT_ADD, -word);
	case 0xe9:
	case 0xeb:
		return effect_by(EFFECT_JUMP, instruction->immediate);
	case 0xff:
		return of_indirect(instruction, word);
	default:
		return effect_by(EFFECT_NONE, 0);
	}
}

bool x86_effect_read(struct cursor *code, unsigned word_size, struct effect *effect)
{
	struct instruction instruction;
	bool is_read = instruction_read(code, word_size, &instruction);
	*effect = effect_of(&instruction, word_size);
	return is_read;
}
