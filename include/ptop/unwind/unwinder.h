/* Registers, stack bytes and a memory map in; frames out. It takes no pid, so tests replay
 * captures. An unwinder caches rules and belongs to one thread. */
#pragma once

#include "ptop/base/interner.h"
#include "ptop/image/memory_map.h"
#include "ptop/profile/sample.h"
#include "ptop/unwind/architecture.h"
#include "ptop/unwind/lost_link.h"
#include "ptop/unwind/stack_memory.h"

#define MAX_STACK_DEPTH 100000

enum unwind_end {
	UNWIND_ROOT,
	UNWIND_OUT_OF_STACK, /* more bytes would have helped */
	UNWIND_UNMAPPED,     /* an address lies in no mapping */
	UNWIND_NO_RULE,
	UNWIND_TOO_DEEP,
};

struct stack {
	ARRAY(struct address) frames; /* leaf first */
	enum unwind_end end;
	uint64_t bytes_used;
};

struct recent_rule {
	uint64_t key;
	const struct rule *rule;
};

struct unwinder {
	/* One look finds most rules. A sampler wakes to cold caches, where each look is a miss. */
	struct recent_rule recent[4096];
	ARRAY(struct rules *) rules;        /* by module */
	ARRAY(const struct image *) images; /* those that have rules */
	struct interner sized_frames;       /* module and address, where fp had to be worked out */
	ARRAY(uint32_t) frame_sizes;
	struct found_link links[251];
	char *const *debug_directories;
};

void unwinder_deinit(struct unwinder *unwinder);

/* Appends to stack->frames. A stack that does not reach its root ends in MARKER_CUT. */
void unwind(struct unwinder *unwinder, const struct memory_map *map, struct registers registers,
            struct stack_memory *memory, struct stack *stack);

void stack_push_marker(struct stack *stack, enum marker marker);
