#include "ptop/sample/sleep_stack.h"

#include "ptop/base/clock.h"
#include "ptop/profile/wait_number.h"
#include "ptop/sample/capture.h"
#include "ptop/target/scan.h"

static uint16_t machine_at(const struct thread *thread, uint64_t pc)
{
	const struct mapping *code = memory_map_find(&thread->process->map, pc);
	return code && code->image->machine ? code->image->machine : architecture_native->machine;
}

static void name_call(struct stack *stack, const struct thread *thread,
                      const struct task_call *call)
{
	if (call->number >= 0 && machine_at(thread, call->pc) == architecture_native->machine)
		ARRAY_PUSH(stack->frames,
		           {wait_number(architecture_native->machine, (uint32_t)call->number),
		            MODULE_WAITS});
}

static void name_wait(struct stack *stack, const struct thread *thread,
                      const struct task_call *call)
{
	struct task_stat stat = {0};
	procfs_stat(thread->process->pid, thread->tid, &stat);
	if (stat.state == 'T' || stat.state == 't') {
		stack_push_marker(stack, MARKER_STOPPED);
		return;
	}
	if (stat.state == 'D')
		stack_push_marker(stack, MARKER_DISK);
	name_call(stack, thread, call);
	if (!stack->frames.count)
		stack_push_marker(stack, MARKER_BLOCKED);
}

/* False when the thread ran meanwhile: what was read may then be any mixture. */
static bool read_frames(struct sampling *sampling, struct thread *thread,
                        const struct task_call *call)
{
	const struct architecture *known = architecture_of(machine_at(thread, call->pc));
	struct registers registers = {.architecture = known ? known : architecture_native};
	registers_set(&registers, registers.architecture->sp, call->sp);
	registers_set(&registers, registers.architecture->pc, call->pc);
	sampling->stack.frames.count = 0;
	if (call->pc)
		capture_stack(sampling, thread, registers);

	uint64_t runs = thread->times.runs;
	struct task_call after;
	if (!thread_read_times(thread, now_ns()) || thread->times.runs != runs)
		return false;
	return runs || (procfs_call(thread->process->pid, thread->tid, &after) && !after.running &&
	                after.sp == call->sp);
}

bool sleep_stack_read(struct sampling *sampling, struct thread *thread,
                      const struct task_call *call)
{
	struct stack named = {0};
	bool is_whole = read_frames(sampling, thread, call);
	if (is_whole) {
		name_wait(&named, thread, call);
		ARRAY_EACH (frame, sampling->stack.frames)
			ARRAY_PUSH(named.frames, *frame);
	} else {
		name_call(&named, thread, call);
		stack_push_marker(&named, MARKER_BLOCKED);
	}
	ARRAY_FREE(sampling->stack.frames);
	sampling->stack.frames = named.frames;
	return is_whole;
}
