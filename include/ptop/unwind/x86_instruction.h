/* Splits x86 code into instructions, far enough to follow what they do to the stack pointer. */
#pragma once

#include "ptop/base/cursor.h"

#define TWO_BYTE_OPCODE 0x100 /* added to those that follow 0F */

struct instruction {
	unsigned opcode; /* 0, as for an add, in the maps of vector instructions */
	uint8_t rex, modrm;
	int64_t displacement, immediate;
};

/* Steps past one instruction. False at the end, and for what no compiler emits. */
bool instruction_read(struct cursor *code, unsigned word_size, struct instruction *instruction);
