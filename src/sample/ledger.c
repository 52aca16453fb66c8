#include "ptop/base/clock.h"
#include "ptop/sample/ledger_books.h"

#define INSTALMENTS 6

struct account *ledger_account(struct thread *thread)
{
	return ATTACHED(thread, SLOT_LEDGER, struct account, NULL);
}

struct process_account *ledger_process_account(struct process *process)
{
	return ATTACHED(process, SLOT_LEDGER, struct process_account, NULL);
}

int64_t ledger_owed_ns(struct thread *thread)
{
	const struct account *account = ledger_account(thread);
	return thread->times.cpu_ns - account->base_ns - account->accounted_ns;
}

int64_t ledger_process_owed_ns(struct process *process)
{
	const struct process_account *account = ledger_process_account(process);
	return process->cpu_ns - account->own_base_ns - account->accounted_ns;
}

void ledger_forgive(struct thread *thread)
{
	ledger_account(thread)->base_ns += ledger_owed_ns(thread);
}

bool ledger_push(struct ledger *ledger, struct sample sample, const struct address *frames,
                 uint32_t depth)
{
	sample.time_ns -= ledger->start_ns;
	sample.frames = frames;
	sample.depth = depth;
	bool pushed = sample_queue_push(ledger->queue, &sample);
	ledger->lost += !pushed && !sample.grain;
	return pushed;
}

/* Time spent runnable hangs from the stack that was kept waiting. */
static void push_queued(struct ledger *ledger, struct sample sample, const struct stack *stack)
{
	AUTO_FREE struct address *frames = allocate(stack->frames.count + 1, sizeof *frames);
	uint32_t depth = 0;
	frames[depth++] = (struct address){MARKER_RUNNABLE, MODULE_MARKERS};
	ARRAY_EACH (frame, stack->frames)
		if (frame->module >= MODULE_FIRST_MAPPED || depth > 1)
			frames[depth++] = *frame;
	sample.state = STATE_RUNNABLE;
	ledger_push(ledger, sample, frames, depth);
}

void ledger_add_queued(struct ledger *ledger, struct thread *thread, const struct stack *stack,
                       int64_t time_ns)
{
	struct account *account = ledger_account(thread);
	int64_t weight_ns = account->queued_ns;
	account->queued_ns = 0;
	if (weight_ns > 0)
		push_queued(ledger,
		            (struct sample){.time_ns = time_ns,
		                            .weight = weight_ns,
		                            .grain = weight_ns,
		                            .thread = thread_label_of(thread->process, thread)},
		            stack);
}

/* A stop that was given up is weighed like any other, but is not counted. */
static bool is_forgone(const struct stack *stack)
{
	const struct address *leaf = stack->frames.items;
	return stack->frames.count == 1 && leaf->module == MODULE_MARKERS &&
	       (leaf->elf_addr == MARKER_NOT_SAMPLED || leaf->elf_addr == MARKER_NOT_STOPPED);
}

static void add_sample(struct ledger *ledger, struct process *process, struct thread *thread,
                       const struct stack *stack, int64_t time_ns, int64_t weight_ns)
{
	struct sample sample = {.time_ns = time_ns,
	                        .weight = weight_ns,
	                        .thread = thread_label_of(process, thread)};
	struct stack probing = {.frames = {&(struct address){MARKER_PROBES, MODULE_MARKERS}, 1, 1}};
	if (toll_claims_sample(&ledger->toll, stack, weight_ns))
		stack = &probing;
	bool is_sample = !is_forgone(stack);
	sample.grain = is_sample ? 0 : weight_ns;
	if (!ledger_push(ledger, sample, stack->frames.items, stack->frames.count))
		return;
	ledger->samples += is_sample;
	ledger->sampled_ns += is_sample ? weight_ns : 0;
	ledger->accounted_ns += weight_ns;
	ledger_process_account(process)->accounted_ns += weight_ns;
	if (!thread)
		return;

	ledger_account(thread)->accounted_ns += weight_ns;
	ledger_add_queued(ledger, thread, stack, time_ns);
}

void ledger_add_tick(struct ledger *ledger, struct process *process, struct thread *thread,
                     const struct stack *stack, int64_t time_ns, int64_t period_ns)
{
	int64_t nudge_ns = CLAMP(ledger->correction_ns / 64, -period_ns / 4, period_ns / 10);
	ledger->correction_ns -= nudge_ns;
	add_sample(ledger, process, thread, stack, time_ns, period_ns + nudge_ns);
}

void ledger_add_events(struct ledger *ledger, struct process *process, struct thread *thread,
                       const struct stack *stack, int64_t time_ns, int64_t count)
{
	struct sample sample = {
	        .time_ns = time_ns, .weight = count, .thread = thread_label_of(process, thread)};
	ledger->events.period = count;
	if (!ledger_push(ledger, sample, stack->frames.items, stack->frames.count))
		return;
	ledger->samples++;
	ledger->events.accounted += count;
}

int64_t ledger_instalment(int64_t owed_ns, int64_t usual_ns)
{
	return MAX(usual_ns + (owed_ns - usual_ns) / INSTALMENTS, usual_ns / 16);
}

void ledger_add_glimpse(struct ledger *ledger, struct thread *thread, const struct stack *stack,
                        int64_t interval_ns)
{
	/* A thread that shares its CPU used less than the interval, and may end before that evens
	 * out. */
	int64_t owed_ns = ledger_owed_ns(thread);
	int64_t most_ns = MAX(owed_ns + interval_ns / 2, interval_ns / 16);
	add_sample(ledger, thread->process, thread, stack, now_ns(),
	           MIN(ledger_instalment(owed_ns, interval_ns), most_ns));
}

void ledger_add_wait(struct ledger *ledger, struct thread *thread, const struct stack *stack,
                     enum thread_state state, int64_t weight_ns, bool measured)
{
	struct sample sample = {
	        .time_ns = now_ns(),
	        .weight = weight_ns,
	        .grain = measured ? ledger->period_ns : 0,
	        .thread = thread_label_of(thread->process, thread),
	        .state = state,
	};
	if (state == STATE_RUNNABLE)
		push_queued(ledger, sample, stack);
	else
		ledger_push(ledger, sample, stack->frames.items, stack->frames.count);
}
