#include "ptop/sample/perf_records.h"

#include "ptop/base/clock.h"
#include "ptop/sample/stops.h"
#include "ptop/target/mappings.h"

#include <sys/sysmacros.h>

#define PREFETCHED (4 * KIB)
#define CUTS_BEFORE_STOPS 2 /* among a thread's last 32 samples */

/* Layouts are those of perf_event_open(2). */
struct sample_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t time, id;
	uint64_t rest[]; /* the period, in frequency mode; then the stacks */
};

struct sample_stacks {
	uint64_t kernel_depth;
	uint64_t rest[];
};

struct task_record {
	struct perf_event_header header;
	uint32_t pid, parent_pid, tid, parent_tid;
};

struct name_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	char name[];
};

struct mapping_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, file_offset;
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	uint32_t protection, flags;
	char path[];
};

struct lost_record {
	struct perf_event_header header;
	uint64_t id, count;
};

struct perf_process {
	bool reuses_addresses; /* one file has been mapped where another was */
	uint64_t gaps;         /* the reader's, when its map was last read */
};

static struct perf_process *perf_process(struct process *process)
{
	return ATTACHED(process, SLOT_PERF, struct perf_process, NULL);
}

static void release_thread(void *data)
{
	ARRAY_FREE(((struct perf_thread *)data)->periods);
}

struct perf_thread *perf_thread(struct thread *thread)
{
	return ATTACHED(thread, SLOT_PERF, struct perf_thread, release_thread);
}

void perf_reader_change_clock(struct perf_reader *reader)
{
	int64_t old_period_ns = (int64_t)reader->clock->attributes.sample_period;
	EACH_THREAD (thread, reader->sampling->target) {
		struct perf_thread *state = perf_thread(thread);
		if (!reader->sampling->ledger.sees_all)
			state->carried_ns += __builtin_popcountll(state->cpus) * old_period_ns / 2;
		state->root = 0;
		state->periods.count = 0;
		state->cpus = 0;
	}
}

/* Returns the settings of the event that took the sample, or NULL if it is one to drop. */
static const struct perf_event_attr *find_source(const struct perf_reader *reader,
                                                 const struct perf_ring *ring,
                                                 struct thread *thread, uint64_t id)
{
	const struct perf_events *clock = reader->clock;
	if (ring->tid)
		return !thread || perf_thread(thread)->ring == ring ? &ring->attributes : NULL;
	uint32_t event = interner_find(&clock->ids, id);
	if (event == NONE || !thread)
		return event == NONE ? NULL : &clock->attributes;

	struct perf_thread *state = perf_thread(thread);
	pid_t root = clock->roots.items[event];
	if (!state->root)
		state->root = interner_find(&clock->armed, (uint32_t)thread->tid) == NONE
		                      ? root
		                      : thread->tid;
	return state->root == root ? &clock->attributes : NULL;
}

static void add_kernel_frames(struct stack *stack, const struct sample_stacks *record)
{
	for (uint64_t i = 0; i < record->kernel_depth; i++)
		if (record->rest[i] < (uint64_t)PERF_CONTEXT_MAX)
			ARRAY_PUSH(stack->frames,
			           {record->rest[i] - (stack->frames.count > 0), MODULE_KERNEL});
}

/* Returns whether the stack was cut for want of a larger copy. */
static bool add_user_frames(struct perf_reader *reader, struct process *process,
                            const struct sample_stacks *record)
{
	struct sampling *sampling = reader->sampling;
	struct stack *stack = &sampling->stack;
	const uint64_t *field = record->rest + record->kernel_depth;
	uint64_t abi = *field++;
	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return false;

	struct registers registers = registers_from_perf(abi, field);
	field += __builtin_popcountll(architecture_perf_mask());
	uint64_t copy_size = *field++;
	struct stack_memory memory = {
	        .runtime_addr = registers.values[registers.architecture->sp],
	        .bytes = (const uint8_t *)field,
	        .size = copy_size ? field[copy_size / 8] : 0,
	};

	uint64_t pc = registers.values[registers.architecture->pc];
	bool in_kernel = stack->frames.count > 0;
	if (!memory_map_find(&process->map, pc)) {
		if (in_kernel) /* in exec or exit, which have no user stack */
			return false;
		mappings_reread(sampling->target, process, now_ns());
	}
	if (in_kernel && !memory.size)
		return false;
	/* The copy is cold, and the unwinder would wait for its lines one by one. */
	for (size_t at = 0; at < MIN(MIN(stack->bytes_used + 256, memory.size), PREFETCHED);
	     at += 64)
		__builtin_prefetch(memory.bytes + at);
	unwind(&sampling->unwinder, &process->map, registers, &memory, stack);
	reader->deepest = MAX(reader->deepest, MIN(stack->bytes_used, copy_size));
	if (stack->end != UNWIND_OUT_OF_STACK)
		return false;
	reader->outgrown += memory.size == reader->clock->attributes.sample_stack_user;
	return memory.size < copy_size || copy_size >= reader->largest_copy;
}

static void note_sample(struct perf_reader *reader, struct thread *thread, int cpu, bool cut)
{
	struct perf_thread *state = perf_thread(thread);
	state->cpus |= UINT64_C(1) << (unsigned)cpu % 64;
	state->samples++;
	state->recent_cuts = state->recent_cuts << 1 | cut;
	if (!cut || __builtin_popcount(state->recent_cuts) < CUTS_BEFORE_STOPS ||
	    now_ns() < state->next_offer_ns)
		return;

	/* Asking reads /proc, and a thread that may not be stopped will go on being cut. */
	state->recent_cuts = 0;
	state->offer_pause_ns = MIN(2 * state->offer_pause_ns + MILLISECOND, SECOND);
	state->next_offer_ns = now_ns() + state->offer_pause_ns;
	stops_adopt(reader->sampling, thread, reader->largest_copy);
}

static int64_t time_in_sample(const struct perf_event_attr *source, struct thread *thread)
{
	int64_t period_ns = (int64_t)source->sample_period;
	if (!thread)
		return period_ns;
	int64_t carried_ns = MIN(perf_thread(thread)->carried_ns, period_ns / 8);
	perf_thread(thread)->carried_ns -= carried_ns;
	return period_ns + carried_ns;
}

/* In frequency mode, a software event's sample gives the period that it starts, not the one that
 * it ends. */
static int64_t events_in_sample(const struct perf_event_attr *source, struct thread *thread,
                                const struct sample_record *record, int cpu)
{
	int64_t period = (int64_t)(source->freq ? record->rest[0] : source->sample_period);
	if (!source->freq || source->type != PERF_TYPE_SOFTWARE || !thread)
		return period;
	int64_t *running = ARRAY_SLOT(perf_thread(thread)->periods, (uint32_t)MAX(cpu, 0));
	int64_t ended = *running ? *running : period;
	*running = period;
	return ended;
}

/* After a gap, only /proc has the map, and that says nothing of earlier samples. Where addresses
 * are reused, they could get another library's names. */
static bool has_map_of(const struct perf_reader *reader, struct process *process, int64_t time_ns)
{
	struct perf_process *state = perf_process(process);
	if (!state->reuses_addresses)
		return true;
	if (state->gaps != reader->gaps)
		mappings_read(reader->sampling->target, process);
	state->gaps = reader->gaps;
	return time_ns >= process->map_read_at_ns;
}

static void read_sample(struct perf_reader *reader, const struct sample_record *record,
                        const struct perf_ring *ring)
{
	struct sampling *sampling = reader->sampling;
	struct process *process = target_process(sampling->target, (pid_t)record->pid);
	if (!process || process->awaits_exec || reader->is_starting)
		return;
	struct thread *thread = target_thread(sampling->target, (pid_t)record->tid);
	const struct perf_event_attr *source = find_source(reader, ring, thread, record->id);
	if (!source || (thread && stops_have_adopted(thread)))
		return;
	if (!has_map_of(reader, process, (int64_t)record->time)) {
		sampling->ledger.lost++;
		return;
	}

	struct stack *stack = &sampling->stack;
	const struct sample_stacks *stacks = (const void *)(record->rest + source->freq);
	stack->frames.count = 0;
	add_kernel_frames(stack, stacks);
	bool cut = add_user_frames(reader, process, stacks);
	if (!stack->frames.count)
		stack_push_marker(stack, MARKER_KERNEL);

	bool is_time = event_is_time(&sampling->ledger.event);
	if (is_time)
		ledger_add_tick(&sampling->ledger, process, thread, stack, (int64_t)record->time,
		                time_in_sample(source, thread));
	else
		ledger_add_events(&sampling->ledger, process, thread, stack, (int64_t)record->time,
		                  events_in_sample(source, thread, record, ring->cpu));
	reader->samples++;
	if (thread) /* a stop samples time, and cannot stand in for an event */
		note_sample(reader, thread, ring->cpu, cut && is_time);
}

static void read_birth(struct target *target, const struct task_record *record)
{
	struct process *parent = target_process(target, (pid_t)record->parent_pid);
	struct thread *creator = target_thread(target, (pid_t)record->parent_tid);
	if (!parent || target->only_tid)
		return;
	struct process *process = target_add_process(target, (pid_t)record->pid, parent);
	target_add_thread(target, process, (pid_t)record->tid,
	                  creator ? creator->name : parent->name);
}

static void read_name(struct target *target, const struct name_record *record)
{
	struct thread *thread = target_thread(target, (pid_t)record->tid);
	if (!thread)
		return;
	if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
		target_note_exec(thread->process);
		thread->ended = false; /* another thread's exec takes over the leader's number */
	}
	thread_rename(thread, record->name);
}

static const struct image *image_at(const struct process *process, uint64_t runtime_addr)
{
	const struct mapping *mapping = memory_map_find(&process->map, runtime_addr);
	return mapping ? mapping->image : NULL;
}

static void read_mapping(struct target *target, const struct mapping_record *record,
                         int64_t time_ns)
{
	struct process *process = target_process(target, (pid_t)record->pid);
	if (!process)
		return;
	const struct image *before = image_at(process, record->start);
	mappings_add(target, process,
	             (struct mapped_range){
	                     .start = record->start,
	                     .end = record->start + record->size,
	                     .file_offset = record->file_offset,
	                     .device = makedev(record->major, record->minor),
	                     .inode = record->inode,
	                     .path = record->path,
	                     .mapped_at_ns = clock_read_ns(CLOCK_REALTIME) - (now_ns() - time_ns),
	             });
	perf_process(process)->reuses_addresses |=
	        before && before != image_at(process, record->start);
}

static void read_end(struct target *target, const struct task_record *record)
{
	struct thread *thread = target_thread(target, (pid_t)record->tid);
	if (thread)
		target_end_thread(target, thread);
}

static void read_record(const struct perf_event_header *record, const struct perf_ring *ring,
                        void *context)
{
	struct perf_reader *reader = context;
	struct target *target = reader->sampling->target;
	const void *body = record;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		read_sample(reader, body, ring);
		break;
	case PERF_RECORD_FORK:
		read_birth(target, body);
		break;
	case PERF_RECORD_EXIT:
		read_end(target, body);
		break;
	case PERF_RECORD_COMM:
		read_name(target, body);
		break;
	case PERF_RECORD_MMAP2:
		read_mapping(target, body, (int64_t)ring->next_time);
		break;
	case PERF_RECORD_LOST:
		/* A loss is told only when there is room again. */
		if (!reader->is_starting && ring->tail > ring->start)
			ledger_note_loss(&reader->sampling->ledger,
			                 ((const struct lost_record *)body)->count,
			                 !reader->hears_others);
		reader->lost_news = true;
		reader->gaps++;
		break;
	default:
		break;
	}
}

void perf_reader_drain(struct perf_reader *reader, struct perf_rings *rings, int64_t until_ns)
{
	struct ledger *ledger = &reader->sampling->ledger;
	uint32_t full = perf_rings_drain(rings, until_ns, read_record, reader);
	if (reader->is_starting)
		return;
	ledger->collected_ns = until_ns;
	if (full)
		ledger_suspect_loss(ledger, full);
}

void perf_reader_begin(struct perf_reader *reader, struct perf_rings *rings)
{
	perf_reader_drain(reader, rings, NEVER);
	ARRAY_EACH (ring, rings->rings)
		(*ring)->start = (*ring)->tail;
	reader->is_starting = false;
}
