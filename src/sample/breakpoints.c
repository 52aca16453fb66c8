/* Hardware breakpoints through perf_event. Threads and children inherit them, exec removes them,
 * and they vanish with their descriptors. */
#include "ptop/base/clock.h"
#include "ptop/base/file.h"
#include "ptop/base/seccomp.h"
#include "ptop/sample/probe.h"
#include "ptop/sample/refusal.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ARMING_ROUNDS 4

struct counter_values {
	uint64_t hits, running_ns;
};

struct breakpoint {
	int descriptor;
	pid_t tid;
	const struct site *site;
	struct counter_values last;
};

struct breakpoints {
	ARRAY(struct breakpoint) list; /* each thread's together */
};

static struct perf_event_attr describe_breakpoint(uint64_t runtime_addr)
{
	struct perf_event_attr attributes = perf_common_attributes(0);
	attributes.type = PERF_TYPE_BREAKPOINT;
	attributes.bp_type = HW_BREAKPOINT_X;
	attributes.bp_addr = runtime_addr;
	attributes.bp_len = sizeof(long);
	attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	attributes.remove_on_exec = 1;
	return attributes;
}

static struct counter_values read_counter(int descriptor, struct counter_values last)
{
	struct counter_values values;
	return read(descriptor, &values, sizeof values) == sizeof values ? values : last;
}

static int64_t calibrate(struct failure *why)
{
	if (!seccomp_allows(SYS_perf_event_open))
		return refusal_by_seccomp(why, "perf_event_open");
	struct perf_event_attr attributes = describe_breakpoint((uintptr_t)calibration_landmark);
	AUTO_CLOSE int descriptor = perf_open(&attributes, 0, -1);
	if (descriptor < 0) {
		fail(why, errno, "perf_event_open");
		return refusal_explain_perf(why, &(struct target){0});
	}
	int64_t cost_ns = calibration_run();
	return read_counter(descriptor, (struct counter_values){0}).hits == CALIBRATION_HITS
	               ? cost_ns
	               : fail(why, 0, "this machine's hardware breakpoints do not fire");
}

static bool refuse(struct failure *why, int error)
{
	fail(why, error == ENOSPC ? 0 : error, "cannot set a breakpoint");
	if (error == ENOSPC)
		suggest(why, "a debugger or another profiler holds the registers; end it first");
	if (error == EMFILE)
		suggest(why, "raise ulimit -Hn, or pick one thread with -t");
	return false;
}

/* Timing needs a record of each hit, and so an event for each CPU's ring. */
static bool open_site(struct placement *placement, const struct site *site, pid_t tid,
                      bool inherits, struct failure *why)
{
	struct breakpoints *breakpoints = placement->state;
	const struct perf_rings *rings = &placement->probe->rings;
	struct perf_event_attr attributes = describe_breakpoint(site->elf_addr + placement->bias);
	attributes.inherit = inherits;
	if (rings->rings.count) {
		attributes.sample_period = 1;
		attributes.sample_type = PERF_RECORD_FIELDS | PERF_SAMPLE_REGS_USER;
		attributes.sample_regs_user = architecture_perf_mask();
	}

	for (uint32_t i = 0; i < MAX(rings->rings.count, 1); i++) {
		const struct perf_ring *ring = rings->rings.count ? rings->rings.items[i] : NULL;
		int descriptor = perf_open(&attributes, tid, ring ? ring->cpu : -1);
		if (descriptor < 0)
			return errno == ESRCH || refuse(why, errno);
		ARRAY_PUSH(breakpoints->list, {.descriptor = descriptor, .tid = tid, .site = site});
		if (ring && ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor) < 0)
			return refuse(why, errno);
	}
	return true;
}

static void disarm(struct placement *placement)
{
	struct breakpoints *breakpoints = placement->state;
	ARRAY_EACH (breakpoint, breakpoints->list)
		close(breakpoint->descriptor);
	ARRAY_FREE(breakpoints->list);
}

static void list_threads(const struct target *target, pid_t pid, struct pid_list *threads)
{
	threads->pids.count = 0;
	if (target->only_tid)
		ARRAY_PUSH(threads->pids, target->only_tid);
	else
		procfs_list_threads(pid, threads);
}

/* Whether all threads were armed before any was born: a newcomer may or may not have inherited. */
static bool holds_still(const struct target *target, pid_t pid, struct pid_list *threads)
{
	struct interner armed = {0};
	ARRAY_EACH (tid, threads->pids)
		interner_add(&armed, (uint32_t)*tid);
	list_threads(target, pid, threads);
	bool is_still = true;
	ARRAY_EACH (tid, threads->pids)
		is_still &= interner_find(&armed, (uint32_t)*tid) != NONE;
	interner_deinit(&armed);
	return is_still;
}

static bool arm(struct sampling *sampling, struct placement *placement, struct process *process,
                struct failure *why)
{
	struct probe *probe = placement->probe;
	if (probe->locator.where.timed && !probe->rings.rings.count &&
	    !perf_rings_add_cpus(&probe->rings, SECOND, why))
		return false;
	if (!placement->state)
		placement->state = NEW(struct breakpoints);

	struct pid_list threads = {0};
	list_threads(sampling->target, process->pid, &threads);
	bool opened = true;
	for (int round = 1; opened; round++) {
		ARRAY_EACH (tid, threads.pids)
			ARRAY_EACH (site, placement->match->sites)
				opened = opened && open_site(placement, site, *tid,
				                             !sampling->target->only_tid, why);
		if (opened && holds_still(sampling->target, process->pid, &threads))
			break;
		if (opened && round == ARMING_ROUNDS) {
			probe->has_gaps = true;
			break;
		}
		disarm(placement);
	}
	ARRAY_FREE(threads.pids);
	return opened;
}

struct hit_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t time, id, abi;
	uint64_t registers[];
};

static void read_record(const struct perf_event_header *record, const struct perf_ring *ring,
                        void *context)
{
	(void)ring;
	struct probe *probe = context;
	const struct hit_record *hit = (const struct hit_record *)record;
	if (record->type == PERF_RECORD_LOST)
		probe_note_loss(probe);
	if (record->type != PERF_RECORD_SAMPLE || hit->abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;

	struct registers registers = registers_from_perf(hit->abi, hit->registers);
	ARRAY_EACH (placement, probe->placements)
		if (placement_note_passage(*placement, hit->tid, &registers, (int64_t)hit->time))
			return;
}

static void read_hits(struct placement *placement, struct observation *sum)
{
	const struct breakpoints *breakpoints = placement->state;
	struct observation thread = {0};
	ARRAY_EACH (breakpoint, breakpoints->list) {
		struct counter_values values =
		        read_counter(breakpoint->descriptor, breakpoint->last);
		uint64_t hits = values.hits - breakpoint->last.hits;
		thread.count += (int64_t)hits * breakpoint->site->weight;
		thread.busiest = thread.hits += hits;
		if (breakpoint->site == placement->match->sites.items)
			thread.running_ns +=
			        (int64_t)(values.running_ns - breakpoint->last.running_ns);
		breakpoint->last = values;
		if (breakpoint == &ARRAY_LAST(breakpoints->list) ||
		    breakpoint[1].tid != breakpoint->tid) {
			observation_add(sum, thread);
			thread = (struct observation){0};
		}
	}
	perf_rings_drain(&placement->probe->rings, now_ns(), read_record, placement->probe);
}

static void release(struct placement *placement)
{
	free(placement->state);
}

const struct mechanism breakpoint_mechanism = {
        .uses_registers = true,
        .is_inherited = true,
        .calibrate = calibrate,
        .arm = arm,
        .read = read_hits,
        .disarm = disarm,
        .release = release,
};
