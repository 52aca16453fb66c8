/* What an x86 instruction does to the stack pointer, and where it goes on. */
#pragma once

#include "ptop/image/cursor.h"

enum effect_kind {
	EFFECT_NONE,
	EFFECT_ADD,     /* sp += amount */
	EFFECT_POP,     /* into the register that instructions number as amount */
	EFFECT_SET_FP,  /* fp = sp */
	EFFECT_FROM_FP, /* sp = fp + amount */
	EFFECT_VARIES,  /* sp gets a value that only the running program knows */
	/* A large frame is entered a page at a time, by a loop that keeps its limit in r11. */
	EFFECT_SET_LIMIT, /* limit = sp + amount */
	EFFECT_ADD_TO_LIMIT,
	EFFECT_REACH_LIMIT,
	EFFECT_SUM, /* of two other registers, as before the jump of a switch */
	EFFECT_CALL,
	EFFECT_BRANCH, /* by amount, from the instruction's end */
	EFFECT_JUMP,   /* the same */
	EFFECT_INDIRECT_JUMP,
	EFFECT_RETURN,
	EFFECT_TRAP,
};

struct effect {
	enum effect_kind kind;
	int64_t amount;
};

/* Steps past one instruction. False at the end, and for what no compiler emits. */
bool effect_read(struct cursor *code, unsigned word_size, struct effect *effect);
