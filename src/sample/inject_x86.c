/* A call runs in a stub, placed in the unused end of the vDSO, which then restores the thread from
 * a frame on its stack. One SETREGS starts it. */
#include "ptop/sample/inject.h"

#ifdef __x86_64__
#include "ptop/sample/trace_wait.h"
#include "ptop/target/memory.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#define RED_ZONE 128
#define SYSCALL_SIZE 2

const char *const inject_refusal = NULL;

/* Above it on the stack lie the call's data, the address to return to, and the red zone. */
struct stub_frame {
	uint64_t rax, rdi, rsi, rdx, r10, rcx, r11, rsp;
};

enum {
	ENTRY_FINISH = 0,
	ENTRY_CALL = 16,
	STUB_SIZE = 32
};

/* clang-format off */
static const uint8_t stub[STUB_SIZE] = {
	/* ENTRY_FINISH adds what it moves to the count in the frame. */
	0x0f, 0x05,                   /* syscall */
	0x9c,                         /* pushf */
	0x48, 0x85, 0xc0, 0x78, 0x05, /* test %rax,%rax; js 1f */
	0x48, 0x01, 0x44, 0x24, 0x08, /* add %rax,8(%rsp) */
	0x9d,                         /* 1: popf */
	0xeb, 0x02,                   /* jmp 2f */
	/* ENTRY_CALL */
	0x0f, 0x05,                   /* syscall */
	0x58, 0x5f, 0x5e, 0x5a,       /* 2: pop %rax, %rdi, %rsi, %rdx */
	0x41, 0x5a, 0x59, 0x41, 0x5b, /* pop %r10, %rcx, %r11 */
	0x5c,                         /* pop %rsp */
	0xc2, RED_ZONE, 0x00,         /* ret $RED_ZONE */
};
/* clang-format on */

static bool write_words(pid_t tid, uint64_t runtime_addr, const void *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(long)) {
		long word;
		memcpy(&word, (const char *)bytes + at, sizeof word);
		if (ptrace(PTRACE_POKEDATA, tid, runtime_addr + at, word) < 0)
			return false;
	}
	return true;
}

/* Returns the stub's address, or 0 when there is no room. */
static uint64_t place_stub(const struct thread *thread)
{
	ARRAY_EACH (mapping, thread->process->map.mappings) {
		if (strcmp(mapping->image->path, "[vdso]") != 0 ||
		    mapping->image->machine != EM_X86_64)
			continue;
		uint64_t place = mapping->end - STUB_SIZE;
		uint8_t found[STUB_SIZE], magic[SELFMAG];
		if (target_memory_read(thread->tid, mapping->start, magic, SELFMAG) < SELFMAG ||
		    memcmp(magic, ELFMAG, SELFMAG) != 0 ||
		    target_memory_read(thread->tid, place, found, sizeof found) < sizeof found)
			return 0;
		for (size_t i = 0; i < sizeof found; i++)
			if (found[i] && found[i] != stub[i])
				return 0;
		return memcmp(found, stub, sizeof stub) == 0 ||
		                       write_words(thread->tid, place, stub, sizeof stub)
		               ? place
		               : 0;
	}
	return 0;
}

/* Leaving a restartable sequence by way of the stub would hide from it that it was interrupted. */
static bool is_in_restartable_sequence(pid_t tid, uint64_t pc)
{
	struct __ptrace_rseq_configuration configuration = {0};
	uint64_t descriptor_addr = 0, descriptor[4] = {0};
	if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, tid, sizeof configuration, &configuration) <= 0 ||
	    !configuration.rseq_abi_pointer)
		return false;
	target_memory_read(tid, configuration.rseq_abi_pointer + 8, &descriptor_addr,
	                   sizeof descriptor_addr);
	if (descriptor_addr)
		target_memory_read(tid, descriptor_addr, descriptor, sizeof descriptor);
	return pc - descriptor[1] < descriptor[2];
}

static uint64_t return_slot_addr(const struct stopped *saved)
{
	return saved->user.rsp - RED_ZONE - sizeof saved->user.rip;
}

uint64_t inject_data_addr(const struct stopped *saved, size_t data_size)
{
	return return_slot_addr(saved) - data_size;
}

/* Returns the frame's address, or 0 when the stack has no room. */
static uint64_t write_frame(pid_t tid, const struct stopped *saved, const struct remote_call *call)
{
	struct stub_frame frame = {saved->user.rax, saved->user.rdi,        saved->user.rsi,
	                           saved->user.rdx, saved->user.r10,        saved->user.rcx,
	                           saved->user.r11, return_slot_addr(saved)};
	uint64_t return_addr = saved->user.rip;
	if (saved->phase == CALL_RESTARTING) {
		frame.rax = saved->result == -KERNEL_ERESTART_RESTARTBLOCK ? SYS_restart_syscall
		                                                           : saved->user.orig_rax;
		return_addr -= SYSCALL_SIZE;
	}

	/* A tracer can write to a guard page, which the thread could not then read. */
	uint64_t data_addr = inject_data_addr(saved, call->data_size);
	uint64_t frame_addr = data_addr - sizeof frame, word;
	bool written = target_memory_read(tid, frame_addr - sizeof word, &word, sizeof word) &&
	               write_words(tid, frame_addr, &frame, sizeof frame) &&
	               write_words(tid, data_addr, call->data, call->data_size) &&
	               write_words(tid, frame.rsp, &return_addr, sizeof return_addr);
	return written ? frame_addr : 0;
}

static bool start_call(struct thread *thread, const struct stopped *saved,
                       const struct remote_call *call, unsigned entry)
{
	uint64_t stub_addr = place_stub(thread);
	if (!stub_addr || is_in_restartable_sequence(thread->tid, saved->user.rip))
		return false;

	struct user_regs_struct registers = saved->user;
	unsigned long long *const arguments[] = {&registers.rdi, &registers.rsi, &registers.rdx,
	                                         &registers.r10};
	uint64_t data_addr = inject_data_addr(saved, call->data_size);
	for (size_t i = 0; i < LENGTH(arguments); i++)
		*arguments[i] = call->arguments[i] + (call->pointers >> i & 1 ? data_addr : 0);
	registers.rax = (uint64_t)call->number;
	registers.orig_rax = UINT64_MAX;
	registers.rsp = write_frame(thread->tid, saved, call);
	registers.rip = stub_addr + entry;
	return registers.rsp && ptrace(PTRACE_SETREGS, thread->tid, NULL, &registers) == 0;
}

/* Runs to the next system-call stop, over any pending trap of ptop's own. */
static bool run_to_call_stop(pid_t tid)
{
	struct trace_event event;
	do {
		if (ptrace(PTRACE_SYSCALL, tid, NULL, NULL) < 0 || !trace_wait_for(tid, &event))
			return false;
	} while (event.kind == TRACE_INTERRUPTED || event.kind == TRACE_JOB_STOPPED);
	return event.kind == TRACE_SYSTEM_CALL;
}

bool inject_call(struct thread *thread, struct remote_call *call, bool *still_stopped)
{
	pid_t tid = thread->tid;
	struct stopped saved, after;
	if (!*still_stopped || !stopped_read(tid, &saved) ||
	    !start_call(thread, &saved, call, ENTRY_CALL))
		return false;

	if (!run_to_call_stop(tid)) {
		/* A signal came first, and must find the thread where it was. */
		stopped_write(&saved);
		return *still_stopped = false;
	}
	if (!run_to_call_stop(tid) || !stopped_read(tid, &after))
		return *still_stopped = false;
	call->result = after.result;
	target_memory_read(tid, inject_data_addr(&saved, call->data_size), call->data,
	                   call->data_size);

	/* Only from this kind of stop does the kernel restart an interrupted call by itself. */
	*still_stopped = trace_stop_again(tid) && stopped_write(&saved);
	return true;
}

bool inject_addition(struct thread *thread, const struct stopped *saved,
                     const struct remote_call *call)
{
	return start_call(thread, saved, call, ENTRY_FINISH);
}

bool inject_first_call(struct thread *thread, const struct stopped *fresh,
                       const struct remote_call *call)
{
	return start_call(thread, fresh, call, ENTRY_CALL);
}
#endif
