/* What an instruction does to the stack pointer, and where it goes on. */
#pragma once

#include "ptop/base/cursor.h"

enum effect_kind {
	EFFECT_NONE,
	EFFECT_ADD,     /* sp += amount */
	EFFECT_LOAD,    /* registers from sp + offset; then sp += amount */
	EFFECT_STORE,   /* the reverse. An x86 push is only EFFECT_ADD */
	EFFECT_SET_FP,  /* fp = sp + amount */
	EFFECT_FROM_FP, /* sp = fp + amount */
	EFFECT_VARIES,  /* sp gets a value that only the running program knows */
	/* A large x86 frame is entered a page at a time, by a loop that keeps its limit in r11. */
	EFFECT_SET_LIMIT, /* limit = sp + amount */
	EFFECT_ADD_TO_LIMIT,
	EFFECT_REACH_LIMIT,
	EFFECT_SUM, /* of two other registers, as before the jump of a switch */
	EFFECT_INDIRECT_CALL,
	EFFECT_CALL,   /* by amount, from the instruction's end */
	EFFECT_BRANCH, /* the same */
	EFFECT_JUMP,   /* the same */
	EFFECT_INDIRECT_JUMP,
	EFFECT_RETURN,
	EFFECT_TRAP,
};

struct effect {
	enum effect_kind kind;
	int64_t amount, offset;
	unsigned count, numbers[2]; /* of the registers loaded or stored */
	bool is_tail_call;          /* an indirect jump that is known to leave the function */
};

bool x86_effect_read(struct cursor *code, unsigned word_size, struct effect *effect);
bool aarch64_effect_read(struct cursor *code, unsigned word_size, struct effect *effect);
