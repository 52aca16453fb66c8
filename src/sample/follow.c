#include "ptop/sample/follow.h"

#include "ptop/base/clock.h"
#include "ptop/sample/caution.h"
#include "ptop/sample/debug_registers.h"
#include "ptop/sample/probe_set.h"
#include "ptop/sample/trace_wait.h"
#include "ptop/sample/tracer.h"
#include "ptop/target/mappings.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

struct addresses {
	uint64_t list[BREAKPOINT_REGISTERS];
	uint64_t count;
};

struct followed_thread {
	struct addresses set;
	bool reports_births;
	bool is_held, is_at_loader;
};

struct followed_process {
	uint32_t execs; /* what follows is of that program */
	bool has_stopped, let_go;
	bool has_libraries;
	bool reserves_register;
	uint64_t loader_addr; /* what the dynamic linker calls when its libraries change; or 0 */
};

static struct followed_thread *thread_state(struct thread *thread)
{
	return ATTACHED(thread, SLOT_FOLLOW, struct followed_thread, NULL);
}

static struct followed_process *process_state(struct process *process)
{
	struct followed_process *state =
	        ATTACHED(process, SLOT_FOLLOW, struct followed_process, NULL);
	if (state->execs != process->execs)
		*state = (struct followed_process){.execs = process->execs};
	return state;
}

void follow_let_go(struct process *process)
{
	process_state(process)->let_go = true;
}

unsigned follow_reserved_registers(struct process *process)
{
	return process_state(process)->reserves_register;
}

static bool follows(const struct sampling *sampling, struct process *process)
{
	return probe_set_needs_tracer(sampling->probes) && !process_state(process)->let_go;
}

static bool watches_loader(const struct sampling *sampling, const struct followed_process *state)
{
	return state->loader_addr &&
	       probe_set_awaits_libraries(sampling->probes, state->has_libraries);
}

bool follow_will_hold(const struct sampling *sampling, struct process *process, bool from_birth)
{
	const struct followed_process *state = process_state(process);
	if (!follows(sampling, process))
		return false;
	if (state->has_stopped && !process->awaits_exec)
		return from_birth && watches_loader(sampling, state);
	return trace_holds(process->pid);
}

static bool is_traced_placement(const struct placement *placement, const struct process *process)
{
	return placement->mechanism == &tracer_mechanism && placement->armed &&
	       placement->pid == process->pid;
}

static struct addresses wanted_addresses(const struct sampling *sampling, struct process *process)
{
	struct addresses wanted = {0};
	const struct followed_process *state = process_state(process);
	if (!follows(sampling, process))
		return wanted;
	ARRAY_EACH (probe, sampling->probes->list)
		ARRAY_EACH (placement, (*probe)->placements)
			ARRAY_EACH (site, (*placement)->match->sites)
				if (is_traced_placement(*placement, process) &&
				    wanted.count < BREAKPOINT_REGISTERS)
					wanted.list[wanted.count++] =
					        site->elf_addr + (*placement)->bias;
	if (wanted.count < BREAKPOINT_REGISTERS && watches_loader(sampling, state))
		wanted.list[wanted.count++] = state->loader_addr;
	return wanted;
}

bool follow_is_up_to_date(const struct sampling *sampling, struct thread *thread)
{
	struct addresses wanted = wanted_addresses(sampling, thread->process);
	return memcmp(&wanted, &thread_state(thread)->set, sizeof wanted) == 0;
}

bool follow_adjust(struct sampling *sampling, struct thread *thread)
{
	if (!sampling->is_sheltered)
		return false;
	struct followed_thread *state = thread_state(thread);
	struct addresses wanted = wanted_addresses(sampling, thread->process);
	if (memcmp(&wanted, &state->set, sizeof wanted) != 0 &&
	    !debug_registers_set(thread->tid, wanted.list, (unsigned)wanted.count) &&
	    errno != ESRCH)
		probe_set_note_gap(sampling->probes);
	state->set = wanted;
	process_state(thread->process)->has_stopped = true;

	bool reports_births = follows(sampling, thread->process) && !sampling->target->only_tid;
	if (reports_births != state->reports_births)
		trace_follow_births(thread->tid, reports_births);
	state->reports_births = reports_births;
	return !debug_registers_are_clear(thread->tid) || follows(sampling, thread->process);
}

static uint64_t find_loader_addr(const struct mapping *mapping)
{
	AUTO_ELF Elf *elf = elf_file_open(mapping->image->descriptor);
	struct symbol_table table = {0};
	uint64_t runtime_addr = 0;
	symbol_table_add_elf(&table, elf, SHT_DYNSYM);
	ARRAY_EACH (symbol, table.symbols)
		if (strcmp(symbol->name, "_dl_debug_state") == 0)
			runtime_addr = symbol->elf_addr + mapping->bias;
	symbol_table_deinit(&table);
	return runtime_addr;
}

/* For a thread whose process has just gained code, which it cannot have run yet. */
static void hold(struct sampling *sampling, struct thread *thread, bool at_loader)
{
	if (!follows(sampling, thread->process))
		return;
	mappings_read(sampling->target, thread->process);
	thread_state(thread)->is_held = true;
	thread_state(thread)->is_at_loader = at_loader;
}

/* An ignored signal wakes a traced thread, and among several the tracer may not learn which. So
 * they are traced no longer than it takes to place their probes. */
void follow_note_threads(struct sampling *sampling, struct process *process)
{
	if (probe_set_is_in_place(sampling->probes, process))
		follow_let_go(process);
}

static void watch_loader(struct sampling *sampling, struct process *process, bool at_loader)
{
	struct followed_process *state = process_state(process);

	ARRAY_EACH (mapping, process->map.mappings) {
		const struct image *image = mapping->image;
		if (!image_is_loader(image))
			state->has_libraries |=
			        image->path[0] == '/' && !image->is_program && !image->is_jit;
		else if (!state->loader_addr && debug_registers_exist() &&
		         probe_set_free_registers(sampling->probes, process))
			state->loader_addr = find_loader_addr(mapping);
		else /* musl's is its libc too, and tells only when all is loaded */
			state->has_libraries |= at_loader && strstr(image->path, "musl");
	}
	state->reserves_register |= watches_loader(sampling, state);

	if (state->loader_addr && !state->has_libraries)
		return;
	probe_set_note_start(sampling->probes, process);
	if (caution_checks_leaks(process))
		follow_let_go(process);
	if (process->threads && process->threads->next)
		follow_note_threads(sampling, process);
}

bool follow_keeps_waiting(struct sampling *sampling, struct thread *thread)
{
	struct followed_thread *state = sampling->is_sheltered ? thread_state(thread) : NULL;
	if (!state || !state->is_held)
		return false;
	if (follows(sampling, thread->process)) {
		if (!probe_set_place(sampling->probes, thread->process))
			return true;
		watch_loader(sampling, thread->process, state->is_at_loader);
	}
	state->is_held = false;
	return false;
}

static struct thread *add_thread(struct target *target, pid_t tid)
{
	AUTO_FREE char *status = procfs_status(tid);
	pid_t pid = (pid_t)procfs_number(status, "Tgid", 10);
	if (!pid)
		return NULL;
	struct process *process = target_add_process(
	        target, pid, target_process(target, (pid_t)procfs_number(status, "PPid", 10)));
	return target_add_thread(target, process, tid, process->name);
}

struct thread *follow_adopt(struct sampling *sampling, pid_t tid)
{
	struct thread *thread = target_thread(sampling->target, tid);
	if (!sampling->is_sheltered || (!thread && !(thread = add_thread(sampling->target, tid))))
		return thread;

	tracee_of(thread)->seized = true;
	*thread_state(thread) =
	        (struct followed_thread){.reports_births = true}; /* as its parent */
	if (tid == thread->process->pid)
		hold(sampling, thread, false);
	return thread;
}

void follow_note_exec(struct sampling *sampling, struct thread *thread)
{
	debug_registers_forget(thread->tid);
	thread_state(thread)->set = (struct addresses){0};
	hold(sampling, thread, false);
}

static void note_hit(struct placement *placement, pid_t tid, const struct registers *registers)
{
	const struct site *site =
	        placement_note_passage(placement, (uint32_t)tid, registers, now_ns());
	if (!site)
		return;
	placement->told.count += site->weight;
	placement->told.busiest = ++placement->told.hits;
}

bool follow_claim_signal(struct sampling *sampling, struct thread *thread, int signal,
                         const struct stopped *stopped)
{
	if (signal != SIGTRAP || !sampling->is_sheltered ||
	    !debug_registers_caused_stop(thread->tid))
		return false;
	struct process *process = thread->process;
	struct registers registers = stopped_registers(stopped);
	ARRAY_EACH (probe, sampling->probes->list)
		ARRAY_EACH (placement, (*probe)->placements)
			if (is_traced_placement(*placement, process))
				note_hit(*placement, thread->tid, &registers);
	if (registers.values[registers.architecture->pc] == process_state(process)->loader_addr)
		hold(sampling, thread, true);
	return true;
}

bool follow_start(struct sampling *sampling, struct process *process)
{
	return process->threads && tracer_interrupt(sampling->tracer, process->threads, now_ns());
}

bool follow_prompt_clearing(struct sampling *sampling, int64_t waited_ns)
{
	bool left = false;
	EACH_THREAD (thread, sampling->target) {
		if (!sampling->is_sheltered || thread->ended || !thread_state(thread)->set.count)
			continue;
		left = true;
		if (!tracer_awaits_stop(thread) &&
		    (waited_ns > SECOND || !caution_fears_stop(thread, now_ns())))
			tracer_interrupt(sampling->tracer, thread, now_ns());
	}
	return left;
}
