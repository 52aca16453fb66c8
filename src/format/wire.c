#include "ptop/format/wire.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

/* Unlike ARRAY_RESIZE this zeroes only when it grows, which matters at a byte a call. */
static uint8_t *make_room(struct wire *wire, size_t size)
{
	uint32_t end = wire->bytes.count;
	if (!wire->bytes.items || end + size > wire->bytes.capacity) {
		ARRAY_RESIZE(wire->bytes, end + (uint32_t)size);
		wire->bytes.count = end;
	}
	return wire->bytes.items + end;
}

void wire_append(struct wire *wire, const void *bytes, size_t size)
{
	if (size)
		memcpy(make_room(wire, size), bytes, size);
	wire->bytes.count += (uint32_t)size;
}

uint32_t varint_encode(uint8_t *to, uint64_t value)
{
	uint32_t length = 0;
	for (; value >= 0x80; value >>= 7)
		to[length++] = (uint8_t)(value | 0x80);
	to[length] = (uint8_t)value;
	return length + 1;
}

void wire_varint(struct wire *wire, uint64_t value)
{
	uint32_t length = varint_encode(make_room(wire, LONGEST_VARINT), value);
	wire->bytes.count += length;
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
	wire_varint(wire, field << 3 | WIRE_FIXED64);
	wire_append(wire, &value, sizeof value);
}

void wire_bytes(struct wire *wire, unsigned field, const void *bytes, size_t size)
{
	wire_varint(wire, field << 3 | WIRE_BYTES);
	wire_varint(wire, size);
	wire_append(wire, bytes, size);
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

static inline uint64_t take_varint(struct cursor *cursor)
{
	if (!cursor->left || *cursor->at & 0x80)
		return cursor_uleb(cursor);
	cursor->left--;
	return *cursor->at++;
}

bool wire_next(struct cursor *message, struct field *field, bool *damaged)
{
	if (!message->left || *damaged)
		return false;
	uint64_t tag = take_varint(message);
	*field = (struct field){.number = tag >> 3};
	switch (tag & 7) {
	case WIRE_VARINT:
		field->value = take_varint(message);
		break;
	case WIRE_FIXED64:
		field->value = cursor_number(message, 8);
		break;
	case WIRE_FIXED32:
		field->value = cursor_number(message, 4);
		break;
	case WIRE_BYTES:
		field->bytes = cursor_take(message, take_varint(message));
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
		return true;
	}
	struct cursor packed = cursor_at(field->bytes, 0);
	while (packed.left && end < limit)
		numbers->list.items[end++] = take_varint(&packed);
	numbers->list.count = end;
	return !packed.overrun;
}

static bool starts_varint(struct bytes packed, size_t tail)
{
	return tail == packed.size || !(packed.start[packed.size - tail - 1] & 0x80);
}

size_t wire_shared_tail(struct bytes left, struct bytes right)
{
	size_t most = MIN(left.size, right.size), tail = 0;
	while (tail + 8 <= most && memcmp(left.start + left.size - tail - 8,
	                                  right.start + right.size - tail - 8, 8) == 0)
		tail += 8;
	while (tail < most &&
	       left.start[left.size - tail - 1] == right.start[right.size - tail - 1])
		tail++;
	while (tail && !(starts_varint(left, tail) && starts_varint(right, tail)))
		tail--;
	return tail;
}

uint32_t wire_count_varints(struct bytes packed)
{
	uint32_t count = 0;
	for (size_t i = 0; i < packed.size; i++)
		count += !(packed.start[i] & 0x80);
	return count;
}
