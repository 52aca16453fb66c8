#include "ptop/format/wire.h"

#define LONGEST_VARINT 10

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

static void append(struct wire *wire, const void *bytes, size_t size)
{
	uint32_t start = wire->bytes.count;
	ARRAY_RESIZE(wire->bytes, start + (uint32_t)size);
	if (size)
		memcpy(wire->bytes.items + start, bytes, size);
}

void wire_varint(struct wire *wire, uint64_t value)
{
	uint32_t end = wire->bytes.count;
	if (!wire->bytes.items || end + LONGEST_VARINT > wire->bytes.capacity)
		ARRAY_RESIZE(wire->bytes, end + LONGEST_VARINT);
	for (; value >= 0x80; value >>= 7)
		wire->bytes.items[end++] = (uint8_t)(value | 0x80);
	wire->bytes.items[end] = (uint8_t)value;
	wire->bytes.count = end + 1;
}

void wire_number(struct wire *wire, unsigned field, uint64_t value)
{
	if (!value)
		return;
	wire_varint(wire, field << 3 | WIRE_VARINT);
	wire_varint(wire, value);
}

void wire_real(struct wire *wire, unsigned field, double value)
{
	if (value == 0)
		return;
	wire_varint(wire, field << 3 | WIRE_FIXED64);
	append(wire, &value, sizeof value);
}

void wire_bytes(struct wire *wire, unsigned field, const void *bytes, size_t size)
{
	wire_varint(wire, field << 3 | WIRE_BYTES);
	wire_varint(wire, size);
	append(wire, bytes, size);
}

void wire_nest(struct wire *wire, unsigned field, struct wire *inner)
{
	wire_bytes(wire, field, inner->bytes.items, inner->bytes.count);
	inner->bytes.count = 0;
}

void wire_deinit(struct wire *wire)
{
	ARRAY_FREE(wire->bytes);
}

bool wire_next(struct cursor *message, struct field *field, bool *damaged)
{
	if (!message->left || *damaged)
		return false;
	uint64_t tag = cursor_uleb(message);
	*field = (struct field){.number = tag >> 3};
	switch (tag & 7) {
	case WIRE_VARINT:
		field->value = cursor_uleb(message);
		break;
	case WIRE_FIXED64:
		field->value = cursor_number(message, 8);
		break;
	case WIRE_FIXED32:
		field->value = cursor_number(message, 4);
		break;
	case WIRE_BYTES:
		field->bytes = cursor_take(message, cursor_uleb(message));
		break;
	default:
		message->overrun = true;
	}
	*damaged = message->overrun || !field->number;
	return !*damaged;
}

double field_real(const struct field *field)
{
	double value;
	memcpy(&value, &field->value, sizeof value);
	return value;
}

bool field_numbers(const struct field *field, struct numbers *numbers, uint32_t limit)
{
	uint32_t end = numbers->list.count;
	size_t most = field->bytes.start ? field->bytes.size : 1;
	ARRAY_RESIZE(numbers->list, (uint32_t)MIN(end + most, limit));
	if (!field->bytes.start) {
		if (end < limit)
			numbers->list.items[end] = field->value;
		return end < limit;
	}
	struct cursor packed = cursor_at(field->bytes, 0);
	while (packed.left && end < limit)
		numbers->list.items[end++] = cursor_uleb(&packed);
	numbers->list.count = end;
	return !packed.left && !packed.overrun;
}
