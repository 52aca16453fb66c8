/* Encodings are those of the A64 instruction set in the Arm Architecture Reference Manual. */
#include "ptop/base/memory.h"
#include "ptop/image/aarch64.h"
#include "ptop/unwind/effect.h"

enum {
	FIRST_VENEER_REGISTER = 16,
	SECOND_VENEER_REGISTER = 17,
	FP = 29,
	SP = 31 /* or the zero register, depending on the instruction */
};

static struct effect of_branch(uint32_t word)
{
	struct effect effect = {.kind = EFFECT_BRANCH};
	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		effect.kind = word >> 31 ? EFFECT_CALL : EFFECT_JUMP;
		effect.amount = aarch64_signed_field(word, 0, 26);
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
		effect.amount = aarch64_signed_field(word, 5, 19); /* b.cond, cbz, cbnz */
	} else if ((word & 0x7e000000) == 0x36000000) {
		effect.amount = aarch64_signed_field(word, 5, 14); /* tbz, tbnz */
	} else {
		return (struct effect){.kind = EFFECT_NONE};
	}
	effect.amount = (effect.amount - 1) * AARCH64_INSTRUCTION_SIZE;
	return effect;
}

/* br, blr and ret, with or without authentication. */
static struct effect of_register_branch(uint32_t word)
{
	unsigned operation = aarch64_field(word, 21, 3), target = aarch64_field(word, 5, 5);
	if (operation == 1)
		return (struct effect){.kind = EFFECT_INDIRECT_CALL};
	if (operation == 2)
		return (struct effect){.kind = EFFECT_RETURN};
	/* PLT entries, veneers and tail calls leave by these two, with the frame as at a return. */
	return (struct effect){.kind = EFFECT_INDIRECT_JUMP,
	                       .is_tail_call = target == FIRST_VENEER_REGISTER ||
	                                       target == SECOND_VENEER_REGISTER};
}

static struct effect of_add_immediate(uint32_t word)
{
	unsigned to = aarch64_field(word, 0, 5), from = aarch64_field(word, 5, 5);
	int64_t amount = (int64_t)aarch64_field(word, 10, 12) << (word >> 22 & 1 ? 12 : 0);
	struct effect effect = {.amount = word >> 30 & 1 ? -amount : amount};
	if (to == SP)
		effect.kind = from == SP ? EFFECT_ADD : from == FP ? EFFECT_FROM_FP : EFFECT_VARIES;
	else if (to == FP && from == SP)
		effect.kind = EFFECT_SET_FP;
	return effect;
}

enum indexing {
	INDEX_AFTER = 1,
	INDEX_BEFORE = 3
};

static struct effect of_transfer(uint32_t word, unsigned indexing, int64_t offset, unsigned count)
{
	return (struct effect){
	        .kind = word >> 22 & 1 ? EFFECT_LOAD : EFFECT_STORE,
	        .amount = indexing == INDEX_AFTER || indexing == INDEX_BEFORE ? offset : 0,
	        .offset = indexing == INDEX_AFTER ? 0 : offset,
	        .count = count,
	        .numbers = {aarch64_field(word, 0, 5), aarch64_field(word, 10, 5)},
	};
}

/* Only whole general registers are followed, but any transfer may move sp. */
static struct effect of_stack_access(uint32_t word)
{
	unsigned size = word >> 30;
	bool vector = word >> 26 & 1;
	if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
		int64_t scale = vector ? 4 << size : size == 2 ? 8 : 4;
		return of_transfer(word, aarch64_field(word, 23, 2),
		                   aarch64_signed_field(word, 15, 7) * scale,
		                   !vector && size == 2 ? 2 : 0);
	}
	unsigned count = !vector && size == 3 && !(word >> 23 & 1);
	if ((word & 0x3b200000) == 0x38000000) /* ldr, str, ldur, stur */
		return of_transfer(word, aarch64_field(word, 10, 2),
		                   aarch64_signed_field(word, 12, 9), count);
	if ((word & 0x3b000000) == 0x39000000) /* ldr and str with a scaled offset */
		return of_transfer(word, 0, (int64_t)aarch64_field(word, 10, 12) << size, count);
	return (struct effect){.kind = EFFECT_NONE};
}

static struct effect effect_of(uint32_t word)
{
	static const struct {
		uint32_t mask, value;
		enum effect_kind kind;
	} plain[] = {
	        {0xbfe0001f, 0x8b20001f, EFFECT_VARIES}, /* add or sub sp, a register */
	        {0xff80001f, 0x9200001f, EFFECT_VARIES}, /* and sp */
	        {0xffa0f81f, 0x0420501f, EFFECT_VARIES}, /* addvl or addpl sp */
	        {0xff000000, 0x8b000000, EFFECT_SUM},
	        {0xffe0001f, 0xd4200000, EFFECT_TRAP}, /* brk */
	        {0xffff0000, 0x00000000, EFFECT_TRAP}, /* udf, which is also the padding */
	};
	for (size_t i = 0; i < LENGTH(plain); i++)
		if ((word & plain[i].mask) == plain[i].value)
			return (struct effect){.kind = plain[i].kind};
	if ((word & 0xfe000000) == 0xd6000000)
		return of_register_branch(word);
	if ((word & 0xbf800000) == 0x91000000)
		return of_add_immediate(word);
	if ((word & 0x0a0003e0) == 0x080003e0)
		return of_stack_access(word);
	return of_branch(word);
}

bool aarch64_effect_read(struct cursor *code, unsigned word_size, struct effect *effect)
{
	(void)word_size;
	*effect = effect_of((uint32_t)cursor_number(code, AARCH64_INSTRUCTION_SIZE));
	return !code->overrun;
}
