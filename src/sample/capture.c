#include "ptop/sample/capture.h"

#include "ptop/base/clock.h"
#include "ptop/target/mappings.h"
#include "ptop/target/memory.h"

#define FIRST_READ (4 * KIB)
#define LARGEST_READ (128 * KIB)
#define MAP_LIFETIME_NS (2 * SECOND)
#define MODULES_CHECKED 16

struct live_memory {
	struct stack_memory view;
	pid_t tid;
	size_t next_size;
	uint8_t buffer[LARGEST_READ];
};

static void fetch(struct stack_memory *view, uint64_t runtime_addr)
{
	struct live_memory *memory = container_of(view, struct live_memory, view);
	/* A frame's saved registers lie just below its return address, which is read first. */
	uint64_t start = MAX(runtime_addr - 128, runtime_addr & ~(uint64_t)(4 * KIB - 1));
	view->runtime_addr = start;
	view->size = target_memory_read(memory->tid, start, memory->buffer, memory->next_size);
	memory->next_size = MIN(memory->next_size * 4, LARGEST_READ);
}

/* No event tells of dlclose or exec here, so each file on the stack has its build ID checked. */
static bool is_still_mapped(pid_t tid, const struct memory_map *map, uint32_t module)
{
	ARRAY_EACH (mapping, map->mappings) {
		const struct image *image = mapping->image;
		uint64_t seen = 0;
		if (image->module != module || !image->fingerprint_elf_addr)
			continue;
		target_memory_read(tid, image->fingerprint_elf_addr + mapping->bias, &seen,
		                   sizeof seen);
		return seen == image->fingerprint;
	}
	return true;
}

static bool matches_map(pid_t tid, const struct memory_map *map, const struct stack *stack)
{
	uint32_t checked[MODULES_CHECKED];
	size_t count = 0;
	ARRAY_EACH (frame, stack->frames) {
		size_t known = 0;
		while (known < count && checked[known] != frame->module)
			known++;
		if (known < count || count == MODULES_CHECKED)
			continue;
		checked[count++] = frame->module;
		if (!is_still_mapped(tid, map, frame->module))
			return false;
	}
	return true;
}

static void unwind_live(struct sampling *sampling, struct thread *thread,
                        struct registers registers)
{
	struct live_memory memory;
	memory.view = (struct stack_memory){.bytes = memory.buffer, .fetch = fetch};
	memory.tid = thread->tid;
	memory.next_size = FIRST_READ;
	unwind(&sampling->unwinder, &thread->process->map, registers, &memory.view,
	       &sampling->stack);
}

void capture_stack(struct sampling *sampling, struct thread *thread, struct registers registers)
{
	struct process *process = thread->process;
	struct stack *stack = &sampling->stack;
	int64_t now = now_ns();
	uint64_t pc = registers.values[registers.architecture->pc];
	if (sampling->polls_maps && now - process->map_read_at_ns > MAP_LIFETIME_NS)
		mappings_read(sampling->target, process);
	/* perf's record of a new mapping may still be in its ring. */
	else if (!sampling->polls_maps && !memory_map_find(&process->map, pc))
		mappings_reread(sampling->target, process, now);

	uint32_t first = stack->frames.count;
	unwind_live(sampling, thread, registers);
	if (!sampling->polls_maps)
		return;
	if (!matches_map(thread->tid, &process->map, stack) ||
	    (stack->end == UNWIND_UNMAPPED && !memory_map_find(&process->map, pc)))
		mappings_read(sampling->target, process);
	else if (stack->end != UNWIND_UNMAPPED || !mappings_reread(sampling->target, process, now))
		return;
	stack->frames.count = first;
	unwind_live(sampling, thread, registers);
}
