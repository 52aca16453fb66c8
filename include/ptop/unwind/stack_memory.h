/* The bytes of a stack. A copy made by the kernel is all there is; a stopped or sleeping thread
 * can supply more on demand. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct stack_memory {
	uint64_t runtime_addr;
	const uint8_t *bytes;
	size_t size;
	/* Moves the bytes in view to start at an address. May be NULL. */
	void (*fetch)(struct stack_memory *memory, uint64_t runtime_addr);
	bool missed; /* a read has failed */
};

static inline bool stack_memory_holds(const struct stack_memory *memory, uint64_t runtime_addr,
                                      unsigned size)
{
	return memory->size >= size && runtime_addr - memory->runtime_addr <= memory->size - size;
}

static inline bool stack_memory_read(struct stack_memory *memory, uint64_t runtime_addr,
                                     unsigned word_size, uint64_t *value)
{
	if (!stack_memory_holds(memory, runtime_addr, word_size) && memory->fetch)
		memory->fetch(memory, runtime_addr);
	if (!stack_memory_holds(memory, runtime_addr, word_size)) {
		memory->missed = true;
		return false;
	}

	const uint8_t *bytes = memory->bytes + (runtime_addr - memory->runtime_addr);
	*value = 0;
	if (word_size == 8)
		memcpy(value, bytes, 8);
	else
		memcpy(value, bytes, 4);
	return true;
}
