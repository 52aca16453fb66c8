#include "ptop/sample/first_argument.h"

#include "ptop/image/aarch64.h"
#include "ptop/unwind/effect.h"

#define SIZE AARCH64_INSTRUCTION_SIZE

/* Arithmetic, and loads and stores at a fixed offset, change no general register but the first that
 * they name. */
static bool is_plain(uint32_t word)
{
	return (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000 ||
	       (word & 0x3b000000) == 0x39000000;
}

static bool read_copy(uint32_t word, const struct registers *registers, uint64_t *value)
{
	bool moves = (word & 0x7fe0ffe0) == 0x2a0003e0, extends = (word & 0xfffffc00) == 0x93407c00;
	unsigned source = aarch64_field(word, moves ? 16 : 5, 5);
	if ((!moves && !extends) || !registers_know(registers, source))
		return false;
	*value = registers->values[source];
	*value = extends ? (uint64_t)(int32_t)*value : word >> 31 ? *value : (uint32_t)*value;
	return true;
}

static bool is_jumped_into(struct bytes code, size_t first_offset, size_t last_offset)
{
	struct cursor cursor = cursor_at(code, 0);
	for (struct effect effect; aarch64_effect_read(&cursor, 8, &effect);) {
		size_t target = code.size - cursor.left + (size_t)effect.amount;
		if ((effect.kind == EFFECT_BRANCH || effect.kind == EFFECT_JUMP ||
		     effect.kind == EFFECT_CALL) &&
		    target >= first_offset && target <= last_offset)
			return true;
	}
	return false;
}

bool first_argument_find(struct bytes code, size_t offset, const struct registers *registers,
                         uint64_t *argument)
{
	struct registers unchanged = *registers;
	unchanged.known &= ~(REGISTER_BIT(0) | REGISTER_BIT(architecture_aarch64.sp));
	for (size_t after = offset; after >= SIZE; after -= SIZE) {
		uint32_t word = (uint32_t)bytes_number(code, after - SIZE, SIZE);
		unsigned target = aarch64_field(word, 0, 5);
		if (!is_plain(word))
			break;
		if (target == 0)
			return read_copy(word, &unchanged, argument) &&
			       !is_jumped_into(code, after, offset);
		unchanged.known &= ~REGISTER_BIT(target);
	}
	return false;
}
