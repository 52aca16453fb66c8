#include "ptop/sample/caution.h"

#include "ptop/base/clock.h"
#include "ptop/base/file.h"
#include "ptop/sample/transfer.h"
#include "ptop/target/mappings.h"
#include "ptop/target/scan.h"

#include <signal.h>

#define FIRST_LOOK_NS (3 * MILLISECOND)
#define WINDOW_NS (60 * MILLISECOND) /* of CPU time; the kernel's split comes in ticks of 10 ms */
#define FAULT_NS (2 * MICROSECOND)   /* a stop does not disturb a page fault */
#define BULK_WRITE (16 * KIB)
#define REMEMBER_NS (5 * SECOND)
#define CLOCK_LAG_NS (2 * MILLISECOND) /* the usual lag of a running thread's clock */
#define RECOUNT_NS (4 * MILLISECOND)   /* of CPU time */
#define PATIENCE 5 /* samples given up in each REMEMBER_NS to learn why a thread sleeps */

struct usage {
	int64_t cpu_ns, kernel_ns;
	uint64_t faults, written, writes, sleeps;
};

struct thread_record {
	struct usage window_start;
	int64_t looked_at_cpu_ns;
	int64_t bulk_until_ns;
	struct task_times times; /* when last asked whether to wait */
	int64_t asked_at_ns;
	uint64_t sleeps;
	uint64_t harmless_sleeps, harmless_run; /* when last seen in a call that no stop shortens */
	int64_t counted_cpu_ns;
	int64_t patience_renewed_ns;
	uint32_t patience;
	bool in_kernel, harmed;
};

struct process_record {
	const struct image *program;
	uint32_t mappings_searched;
	bool checks_leaks;
};

static struct thread_record *thread_record(struct thread *thread)
{
	return ATTACHED(thread, SLOT_CAUTION, struct thread_record, NULL);
}

static struct usage read_usage(const struct thread *thread)
{
	pid_t pid = thread->process->pid;
	char io[256];
	struct task_stat stat = {0};
	procfs_stat(pid, thread->tid, &stat);
	file_read_line(io, sizeof io, "/proc/%d/task/%d/io", pid, thread->tid);
	return (struct usage){
	        .cpu_ns = thread->times.cpu_ns,
	        .kernel_ns = stat.kernel_ns,
	        .faults = stat.faults,
	        .written = procfs_number(io, "wchar", 10),
	        .writes = procfs_number(io, "syscw", 10),
	        .sleeps = thread_count_sleeps(thread),
	};
}

/* A write is cut short only where it has to wait, and so only in a thread that sleeps. */
static bool has_slept(const struct usage *usage, const struct usage *start)
{
	return usage->sleeps > start->sleeps + MAX((usage->writes - start->writes) / 4, 2);
}

static const struct image *find_program(const struct process *process)
{
	ARRAY_EACH (mapping, process->map.mappings)
		if (mapping->image->is_program)
			return mapping->image;
	return NULL;
}

/* That is a 32-bit Arm program, whose calls could not be put right. */
static bool is_foreign(const struct process *process)
{
	const struct image *program = find_program(process);
	return program && program->machine && !architecture_of(program->machine);
}

static void look(struct thread *thread, struct thread_record *record, int64_t now)
{
	struct usage usage = read_usage(thread);
	const struct usage *start = &record->window_start;
	int64_t cpu_ns = usage.cpu_ns - start->cpu_ns;
	int64_t calls_ns = usage.kernel_ns - start->kernel_ns -
	                   (int64_t)(usage.faults - start->faults) * FAULT_NS;
	bool bulk = usage.written - start->written > BULK_WRITE * (usage.writes - start->writes);

	record->looked_at_cpu_ns = usage.cpu_ns;
	record->harmed |= is_foreign(thread->process);
	if (has_slept(&usage, start) && bulk)
		record->bulk_until_ns = now + REMEMBER_NS;
	if (cpu_ns < WINDOW_NS) {
		record->in_kernel |= bulk && start->cpu_ns == 0;
		return;
	}
	record->in_kernel = calls_ns > cpu_ns * (record->in_kernel ? 25 : 45) / 100;
	record->window_start = usage;
}

bool caution_is_too_early(const struct thread *thread)
{
	return thread->times.cpu_ns < FIRST_LOOK_NS;
}

enum stop_risk caution_judge(struct thread *thread, int64_t now)
{
	struct thread_record *record = thread_record(thread);
	int64_t cpu_ns = thread->times.cpu_ns;
	if (caution_is_too_early(thread))
		return STOP_TOO_EARLY;
	if (cpu_ns - record->looked_at_cpu_ns >= MIN(record->looked_at_cpu_ns / 2, WINDOW_NS / 2))
		look(thread, record, now);
	if (record->harmed)
		return STOP_HARMFUL;
	if (now < record->bulk_until_ns)
		return STOP_IN_BULK;
	return record->in_kernel ? STOP_IN_KERNEL : STOP_SAFE;
}

/* Cheap signs that a thread may have slept. ptop itself may displace it once, and stop it once. */
static bool has_left_cpu(const struct task_times *times, const struct task_times *before,
                         int64_t elapsed_ns)
{
	return times->runs - before->runs > 2 ||
	       times->cpu_ns - before->cpu_ns < elapsed_ns - CLOCK_LAG_NS;
}

static bool has_patience(struct thread_record *record, int64_t now)
{
	if (now - record->patience_renewed_ns > REMEMBER_NS) {
		record->patience_renewed_ns = now;
		record->patience = PATIENCE;
	}
	return record->patience;
}

/* A writer that its reader has woken shows only as running, and a write counts only once it is
 * over. What gives it away in the meantime is that it has slept, and was not seen to. */
bool caution_should_wait(struct thread *thread, int64_t now)
{
	struct thread_record *record = thread_record(thread);
	bool left_cpu = has_left_cpu(&thread->times, &record->times, now - record->asked_at_ns);
	record->times = thread->times;
	record->asked_at_ns = now;
	if (!left_cpu || !has_patience(record, now))
		return false;

	uint64_t sleeps_before = record->sleeps;
	record->sleeps = thread_count_sleeps(thread);
	if (record->sleeps <= sleeps_before)
		return false;
	record->patience--;
	look(thread, record, now);
	return record->sleeps > record->harmless_sleeps || caution_judge(thread, now) != STOP_SAFE;
}

bool caution_fears_stop(struct thread *thread, int64_t now)
{
	struct task_call call;
	if (!procfs_call(thread->process->pid, thread->tid, &call))
		return false;
	return call.running ? caution_judge(thread, now) >= STOP_IN_BULK
	                    : transfer_is_fragile(&call);
}

/* Asking the kernel is dear beside a short turn. Counting on by one can only fall short. */
static void note_harmless_sleep(const struct thread *thread, struct thread_record *record)
{
	if (record->counted_cpu_ns && thread->times.cpu_ns - record->counted_cpu_ns < RECOUNT_NS) {
		record->harmless_sleeps += thread->times.runs != record->harmless_run;
	} else {
		record->harmless_sleeps = thread_count_sleeps(thread);
		record->counted_cpu_ns = thread->times.cpu_ns;
	}
	record->harmless_run = thread->times.runs;
}

void caution_note_call(struct thread *thread, const struct task_call *call, int64_t now)
{
	struct thread_record *record = thread_record(thread);
	if (transfer_is_fragile(call))
		record->bulk_until_ns = now + REMEMBER_NS;
	else if (!call->running && has_patience(record, now))
		note_harmless_sleep(thread, record);
}

void caution_note_repeat(struct thread *thread)
{
	thread_record(thread)->in_kernel = true;
}

void caution_note_shortening(struct thread *thread, bool finished, int64_t now)
{
	thread_record(thread)->bulk_until_ns = now + REMEMBER_NS;
	thread_record(thread)->harmed |= !finished;
}

void caution_note_harm(struct thread *thread)
{
	thread_record(thread)->harmed = true;
}

void caution_forget(struct thread *thread)
{
	*thread_record(thread) = (struct thread_record){0};
}

/* Just after exec the runtime is not mapped yet, but the program names it. */
static bool image_checks_leaks(const struct image *image)
{
	static const char *const marks[] = {"__lsan_", "__asan_init", "liblsan."};
	AUTO_ELF Elf *elf = elf_file_open(image->descriptor);
	struct bytes names = elf_file_bytes(elf, ".dynstr");
	for (size_t i = 0; names.size && i < LENGTH(marks); i++)
		if (memmem(names.start, names.size, marks[i], strlen(marks[i])))
			return true;
	return false;
}

bool caution_checks_leaks(struct process *process)
{
	struct process_record *record =
	        ATTACHED(process, SLOT_CAUTION, struct process_record, NULL);
	const struct image *program = find_program(process);
	if (program != record->program) /* nothing reports an untraced exec */
		*record = (struct process_record){.program = program};

	/* A sanitizer's runtime is in the program or among the first libraries that it loads. */
	if (record->mappings_searched != process->map.mappings.count &&
	    record->mappings_searched < 8) {
		record->mappings_searched = process->map.mappings.count;
		ARRAY_EACH (mapping, process->map.mappings)
			if (mapping->image->is_program || strstr(mapping->image->path, "san"))
				record->checks_leaks |= image_checks_leaks(mapping->image);
	}
	return record->checks_leaks;
}

/* The leak check starts a child that shares the process's memory, which then attaches to it. */
bool caution_may_trace_itself(struct thread *thread)
{
	struct process *process = thread->process;
	if (!caution_checks_leaks(process))
		return false;

	struct pid_list threads = {0}, children = {0};
	procfs_list_threads(process->pid, &threads);
	procfs_list_children(process->pid, &threads, &children);
	bool found = false;
	ARRAY_EACH (child, children.pids) {
		struct task_stat stat;
		found |= procfs_stat(*child, 0, &stat) && stat.exit_signal == 0;
	}
	ARRAY_FREE(threads.pids);
	ARRAY_FREE(children.pids);
	return found;
}

/* A launched program inherits ptop's own filter, which has been tried. Any other is unknown. */
static bool has_unknown_filter(const struct sampling *sampling, const char *status)
{
	if (!procfs_number(status, "Seccomp", 10))
		return false;
	AUTO_FREE char *own = file_read_text("/proc/self/status");
	uint64_t filters = procfs_number(status, "Seccomp_filters", 10);
	return !sampling->launched || !filters ||
	       filters != procfs_number(own, "Seccomp_filters", 10);
}

bool caution_may_inject(const struct sampling *sampling, const struct thread *thread)
{
	AUTO_FREE char *status = procfs_status(thread->tid);
	return !has_unknown_filter(sampling, status);
}

static const char *find_timer_obstacle(const struct sampling *sampling, struct process *process,
                                       const char *status)
{
	if (has_unknown_filter(sampling, status))
		return "has a seccomp filter that might kill it for making a timer";
	if (caution_checks_leaks(process))
		return "is a sanitizer build, whose leak check fails while it is traced";
	if (strncmp(procfs_field(status, "x86_Thread_features"), "\tshstk", 6) == 0)
		return "uses a shadow stack";
	ARRAY_EACH (mapping, process->map.mappings)
		if (mapping->image->machine == EM_386)
			return "is a 32-bit program";
	return NULL;
}

int caution_pick_timer_signal(const struct sampling *sampling, struct thread *thread,
                              struct failure *why)
{
	struct process *process = thread->process;
	mappings_reread(sampling->target, process, now_ns());
	AUTO_FREE char *status =
	        file_read_text("/proc/%d/task/%d/status", process->pid, thread->tid);
	const char *obstacle = find_timer_obstacle(sampling, process, status);

	static const int ignored_by_default[] = {SIGURG, SIGWINCH};
	uint64_t taken = procfs_number(status, "SigCgt", 16) | procfs_number(status, "SigBlk", 16);
	for (size_t i = 0; status && !obstacle && i < LENGTH(ignored_by_default); i++)
		if (!(taken >> (ignored_by_default[i] - 1) & 1))
			return ignored_by_default[i];
	fail(why, 0, "process %d %s", process->pid,
	     obstacle ? obstacle : "handles or blocks the signals that a timer could use");
	return 0;
}
