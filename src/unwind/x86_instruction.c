#include "ptop/unwind/x86_instruction.h"

#define REX_W 8

/* What follows each opcode, 16 to a row:
 *   .  nothing        m  ModRM            x  not decoded          p  it is a prefix
 *   b  a byte         B  ModRM, a byte    t  B for test, else m   w  two bytes
 *   z  2 or 4 bytes   Z  ModRM, then z    T  Z for test, else m   v  2, 4 or 8 bytes
 *   o  an address */
static const char one_byte_forms[] = "mmmmbz..mmmmbz.x"
                                     "mmmmbz..mmmmbz.."
                                     "mmmmbzp.mmmmbzp."
                                     "mmmmbzp.mmmmbzp."
                                     "................"
                                     "................"
                                     "..xmppppzZbB...."
                                     "bbbbbbbbbbbbbbbb"
                                     "BZBBmmmmmmmmmmmm"
                                     "..........x....."
                                     "oooo....bz......"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBw.xxBZx.w..b.."
                                     "mmmmbb..mmmmmmmm"
                                     "bbbbbbbbzzxb...."
                                     "p.pp..tT......mm";

static const char two_byte_forms[] = "mmmmx.....x.xm.x"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmxxxxmmmmmmmm"
                                     "......x.xxxxxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmmmmmmm"
                                     "zzzzzzzzzzzzzzzz"
                                     "mmmmmmmmmmmmmmmm"
                                     "...mBmxx...mBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm";

static uint8_t read_byte(struct cursor *code)
{
	return (uint8_t)cursor_number(code, 1);
}

static int64_t read_signed(struct cursor *code, unsigned size)
{
	unsigned spare_bits = 64 - 8 * size;
	return size ? (int64_t)(cursor_number(code, size) << spare_bits) >> spare_bits : 0;
}

static char form_in_map(unsigned map, uint8_t opcode)
{
	if (map == 1)
		return two_byte_forms[opcode];
	return map == 3 ? 'B' : 'm';
}

static char read_opcode(struct cursor *code, uint8_t first, struct instruction *instruction)
{
	if (first == 0xc5 || first == 0xc4 || first == 0x62) { /* VEX and EVEX */
		unsigned map = read_byte(code) & 7;
		cursor_take(code, first == 0x62 ? 2 : first == 0xc4);
		return form_in_map(first == 0xc5 ? 1 : map, read_byte(code));
	}
	if (first != 0x0f) {
		instruction->opcode = first;
		return one_byte_forms[first];
	}
	uint8_t second = read_byte(code);
	if (second == 0x38 || second == 0x3a)
		return form_in_map(second == 0x38 ? 2 : 3, read_byte(code));
	instruction->opcode = TWO_BYTE_OPCODE + second;
	return two_byte_forms[second];
}

static void read_operand(struct cursor *code, struct instruction *instruction)
{
	instruction->modrm = read_byte(code);
	unsigned mode = instruction->modrm >> 6, base = instruction->modrm & 7;
	if (mode != 3 && base == 4)
		base = read_byte(code) & 7;
	bool is_long = mode == 2 || (mode == 0 && base == 5);
	instruction->displacement = read_signed(code, is_long ? 4 : mode == 1);
}

static unsigned immediate_size(char form, const struct instruction *instruction, bool is_short,
                               unsigned word_size)
{
	bool wide = instruction->rex & REX_W;
	if (strchr("tT", form) && instruction->modrm & 0x30)
		return 0;
	if (form == 'v' && wide)
		return 8;
	if (strchr("zZTv", form))
		return is_short && !wide ? 2 : 4;
	if (strchr("bBt", form))
		return 1;
	return form == 'o' ? word_size : form == 'w' ? 2 : 0;
}

bool instruction_read(struct cursor *code, unsigned word_size, struct instruction *instruction)
{
	*instruction = (struct instruction){0};
	bool is_short = false;
	uint8_t first = read_byte(code);
	for (; one_byte_forms[first] == 'p'; first = read_byte(code))
		is_short |= first == 0x66;
	if (word_size == 8 && first >> 4 == 4) {
		instruction->rex = first;
		first = read_byte(code);
	}

	char form = read_opcode(code, first, instruction);
	if (strchr("mBZtT", form))
		read_operand(code, instruction);
	instruction->immediate =
	        read_signed(code, immediate_size(form, instruction, is_short, word_size));
	return form != 'x' && form != 'p' && !code->overrun;
}
