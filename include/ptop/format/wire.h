/* Protocol Buffers fields, one at a time. A profile is read as a stream, since a decoded copy of
 * the whole of one takes many times the memory of the snapshot that it becomes. */
#pragma once

#include "ptop/base/cursor.h"
#include "ptop/base/memory.h"

struct wire {
	ARRAY(uint8_t) bytes;
};

#define LONGEST_VARINT 10

uint32_t varint_encode(uint8_t *to, uint64_t value); /* returns its length */
void wire_append(struct wire *wire, const void *bytes, size_t size);
void wire_varint(struct wire *wire, uint64_t value);
void wire_number(struct wire *wire, unsigned field, uint64_t value); /* leaves out a zero */
void wire_real(struct wire *wire, unsigned field, double value);
void wire_bytes(struct wire *wire, unsigned field, const void *bytes, size_t size);
/* Moves `inner` into a field, leaving it empty. */
void wire_nest(struct wire *wire, unsigned field, struct wire *inner);
void wire_deinit(struct wire *wire);
#define AUTO_WIRE __attribute__((cleanup(wire_deinit)))

struct field {
	uint64_t number;
	uint64_t value;
	struct bytes bytes; /* of a string, a message or a packed list; else empty */
};

/* False at the end of the message. A malformed field ends it too, and sets *damaged. */
bool wire_next(struct cursor *message, struct field *field, bool *damaged);
double field_real(const struct field *field);

struct numbers {
	ARRAY(uint64_t) list;
};

/* Appends a repeated number's values, packed or not, up to `limit` in all. False if malformed. */
bool field_numbers(const struct field *field, struct numbers *numbers, uint32_t limit);
/* The size of the whole varints with which two packed lists both end. */
size_t wire_shared_tail(struct bytes left, struct bytes right);
uint32_t wire_count_varints(struct bytes packed);
