#include "ptop/sample/perf_plan.h"

#include "ptop/target/procfs.h"

#include <sys/resource.h>
#include <unistd.h>

#define MOST_OPENED 16384U    /* events: a fraction of a second to open */
#define MOST_INHERITED 65536U /* events: under 100 MiB of the kernel's memory */
#define MOST_LOCKED (64 * MIB)
#define LARGEST_BUSY_RING (2 * MIB)

struct perf_limits perf_limits_read(void)
{
	struct rlimit files, memory;
	getrlimit(RLIMIT_NOFILE, &files);
	getrlimit(RLIMIT_MEMLOCK, &memory);
	uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
	size_t free_for_each_cpu = (size_t)procfs_setting("perf_event_mlock_kb", 516) * KIB;
	return (struct perf_limits){
	        .cpus = cpus,
	        .descriptors =
	                files.rlim_cur - files.rlim_cur / 4, /* the rest is for mapped files */
	        .locked = MIN(cpus * free_for_each_cpu + MIN(memory.rlim_cur, MOST_LOCKED),
	                      MOST_LOCKED),
	};
}

size_t perf_ring_footprint(size_t size)
{
	return size + (size_t)getpagesize();
}

bool perf_plan_can_open(const struct perf_limits *limits, uint64_t threads)
{
	uint64_t events = threads * (limits->cpus + 1);
	return events <= MOST_OPENED && 2 * events + limits->cpus <= limits->descriptors;
}

bool perf_plan_can_keep(const struct perf_limits *limits, uint64_t threads)
{
	return threads * limits->cpus <= MOST_INHERITED;
}

struct solo_plan perf_plan_solo(const struct perf_limits *limits, uint32_t threads, uint32_t busy)
{
	/* Quiet threads all get a ring if that leaves the busy ones a quarter; or else they get
	 * half. */
	size_t quiet_footprint = perf_ring_footprint(QUIET_RING);
	size_t for_quiet = (threads - busy) * quiet_footprint;
	size_t room = limits->locked -
	              (for_quiet <= limits->locked / 4 * 3 ? for_quiet : limits->locked / 2);
	struct solo_plan plan = {.busy_ring = LARGEST_BUSY_RING};
	while (plan.busy_ring > QUIET_RING &&
	       MAX(busy, 1) * perf_ring_footprint(plan.busy_ring) > room)
		plan.busy_ring /= 2;

	size_t busy_footprint = perf_ring_footprint(plan.busy_ring);
	uint64_t most = MIN(threads, limits->descriptors);
	plan.busy = (uint32_t)MIN(MIN(busy, most), limits->locked / busy_footprint);
	plan.quiet = (uint32_t)MIN(most - plan.busy,
	                           (limits->locked - plan.busy * busy_footprint) / quiet_footprint);
	return plan;
}
