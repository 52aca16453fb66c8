#include "ptop/target/target.h"

#include "ptop/base/clock.h"

#include <stdio.h>
#include <utlist.h>

void *attachment_get(struct attachment *attachment, size_t size, void (*release)(void *))
{
	if (!attachment->data)
		*attachment = (struct attachment){allocate(1, size), release};
	return attachment->data;
}

static void attachment_clear(struct attachment *attachment)
{
	if (attachment->release)
		attachment->release(attachment->data);
	free(attachment->data);
	*attachment = (struct attachment){0};
}

void target_clear_slot(struct target *target, enum slot slot)
{
	EACH_THREAD (thread, target)
		attachment_clear(&thread->attachments[slot]);
	EACH_PROCESS (process, target)
		attachment_clear(&process->attachments[slot]);
}

struct process *target_process(const struct target *target, pid_t pid)
{
	struct process *process;
	HASH_FIND_INT(target->processes, &pid, process);
	return process;
}

struct thread *target_thread(const struct target *target, pid_t tid)
{
	struct thread *thread;
	HASH_FIND_INT(target->threads, &tid, thread);
	return thread;
}

struct process *target_add_process(struct target *target, pid_t pid, const struct process *parent)
{
	struct process *process = target_process(target, pid);
	if (process)
		return process;

	process = NEW(struct process);
	process->pid = pid;
	process->birth = (uint32_t)target->births + 1;
	if (parent) {
		process->parent = parent->pid;
		process->origin = parent->origin;
		memcpy(process->name, parent->name, sizeof process->name);
		ARRAY_COPY(process->map.mappings, parent->map.mappings);
	}
	HASH_ADD_INT(target->processes, pid, process);
	return process;
}

void thread_rename(struct thread *thread, const char *name)
{
	snprintf(thread->name, sizeof thread->name, "%s", name);
	if (thread->tid == thread->process->pid)
		memcpy(thread->process->name, thread->name, sizeof thread->name);
}

struct thread *target_add_thread(struct target *target, struct process *process, pid_t tid,
                                 const char *name)
{
	struct thread *thread = target_thread(target, tid);
	if (thread)
		return thread;

	thread = NEW(struct thread);
	*thread = (struct thread){.tid = tid, .process = process, .active_at_ns = now_ns()};
	thread_rename(thread, name);
	HASH_ADD_INT(target->threads, tid, thread);
	DL_APPEND(process->threads, thread);
	target->births++;
	return thread;
}

static void remove_thread(struct target *target, struct thread *thread)
{
	for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
		attachment_clear(&thread->attachments[slot]);
	thread->process->ended_threads_ns += thread->times.cpu_ns;
	HASH_DEL(target->threads, thread);
	DL_DELETE(thread->process->threads, thread);
	free(thread);
}

void target_end_thread(struct target *target, struct thread *thread)
{
	if (target->note_end)
		target->note_end(target->end_context, thread);
	if (thread->tid == thread->process->pid)
		thread->ended = true;
	else
		remove_thread(target, thread);
}

void target_remove_process(struct target *target, struct process *process)
{
	struct thread *thread, *next;
	DL_FOREACH_SAFE (process->threads, thread, next)
		remove_thread(target, thread);
	for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
		attachment_clear(&process->attachments[slot]);
	HASH_DEL(target->processes, process);
	ARRAY_FREE(process->map.mappings);
	free(process);
}

void target_note_exec(struct process *process)
{
	process->map.mappings.count = 0;
	process->map_read_at_ns = 0;
	process->origin = NULL;
	process->jit = NULL;
	process->awaits_exec = false;
	process->execs++;
	attachment_clear(&process->attachments[SLOT_CAUTION]);
}

uint32_t target_live_threads(const struct target *target)
{
	uint32_t count = 0;
	EACH_THREAD (thread, target)
		count += !thread->ended;
	return count;
}

void target_deinit(struct target *target)
{
	EACH_PROCESS (process, target)
		target_remove_process(target, process);
}

struct thread_label thread_label_of(const struct process *process, const struct thread *thread)
{
	struct thread_label label = {
	        .pid = process->pid, .tid = thread ? thread->tid : 0, .birth = process->birth};
	memcpy(label.name, thread ? thread->name : process->name, sizeof label.name);
	memcpy(label.process_name, process->name, sizeof label.process_name);
	return label;
}

pid_t process_live_tid(const struct process *process)
{
	const struct thread *thread;
	DL_FOREACH (process->threads, thread)
		if (!thread->ended)
			return thread->tid;
	return process->pid;
}
