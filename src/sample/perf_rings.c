#include "ptop/sample/perf_rings.h"

#include "ptop/base/clock.h"
#include "ptop/base/file.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define ALL_RINGS_SIZE (4 * MIB) /* for each kHz */
#define MOST_FOR_RINGS (64 * MIB)
#define FREE_RING (512 * KIB) /* what the kernel grants each user for each CPU */
#define SMALLEST_RING (16 * KIB)
#define LARGEST_RECORD (64 * KIB)

struct perf_event_attr perf_common_attributes(uint64_t software_event)
{
	return (struct perf_event_attr){
	        .size = sizeof(struct perf_event_attr),
	        .type = PERF_TYPE_SOFTWARE,
	        .config = software_event,
	        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
	        .sample_id_all = 1,
	        .use_clockid = 1,
	        .clockid = CLOCK_MONOTONIC,
	        .exclude_kernel = 1,
	        .exclude_hv = 1,
	};
}

int perf_open(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static size_t mapped_size(const struct perf_rings *rings)
{
	return rings->size + (size_t)getpagesize();
}

static void unmap_rings(struct perf_rings *rings)
{
	ARRAY_EACH (ring, rings->rings) {
		if (ring->page)
			munmap(ring->page, mapped_size(rings));
		close(ring->descriptor);
	}
	ARRAY_FREE(rings->rings);
}

/* A ring belongs to an event on ptop itself, so that it outlives every thread of the target. */
static bool map_rings(struct perf_rings *rings, struct failure *why)
{
	struct perf_event_attr owner = perf_common_attributes(PERF_COUNT_SW_DUMMY);
	owner.disabled = 1;
	owner.watermark = 1;
	owner.wakeup_watermark = (uint32_t)(rings->size / 2);

	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		int descriptor = perf_open(&owner, 0, cpu);
		if (descriptor < 0 && errno == ENODEV)
			continue; /* offline */
		if (descriptor < 0)
			return fail(why, errno, "perf_event_open");

		struct perf_ring *ring =
		        ARRAY_PUSH(rings->rings, {.cpu = cpu, .descriptor = descriptor});
		void *page = mmap(NULL, mapped_size(rings), PROT_READ | PROT_WRITE, MAP_SHARED,
		                  descriptor, 0);
		if (page == MAP_FAILED) {
			fail(why, 0, "no locked memory is left for sample buffers");
			return suggest(why, "raise ulimit -l, or end another profiler");
		}
		ring->page = page;
		epoll_ctl(rings->epoll, EPOLL_CTL_ADD, descriptor,
		          &(struct epoll_event){.events = EPOLLIN});
	}
	return rings->rings.count > 0 || fail(why, ENODEV, "perf_event_open");
}

bool perf_rings_open(struct perf_rings *rings, int64_t period_ns, struct failure *why)
{
	size_t budget = ALL_RINGS_SIZE * (size_t)MAX(MILLISECOND / period_ns, 1);
	*rings = (struct perf_rings){.size = MOST_FOR_RINGS,
	                             .epoll = epoll_create1(EPOLL_CLOEXEC),
	                             .joined = allocate(LARGEST_RECORD, 1)};
	while (rings->size > FREE_RING &&
	       rings->size * (size_t)sysconf(_SC_NPROCESSORS_ONLN) > MIN(budget, MOST_FOR_RINGS))
		rings->size /= 2;

	for (; !map_rings(rings, why); rings->size /= 2) {
		unmap_rings(rings);
		if (why->error || rings->size == SMALLEST_RING)
			return false;
	}
	return true;
}

void perf_rings_close(struct perf_rings *rings)
{
	unmap_rings(rings);
	close_pointee(&rings->epoll);
	free(rings->joined);
}

/* Records are 8-byte aligned, so a single word never wraps. */
static const void *data_at(const struct perf_rings *rings, const struct perf_ring *ring,
                           uint64_t position)
{
	return (const char *)ring->page + getpagesize() + (position & (rings->size - 1));
}

/* The time follows the thread in a sample, and ends every other record. */
static void peek_time(const struct perf_rings *rings, struct perf_ring *ring)
{
	ring->next_time = UINT64_MAX;
	if (ring->tail == ring->head)
		return;
	const struct perf_event_header *header = data_at(rings, ring, ring->tail);
	uint64_t offset = header->type == PERF_RECORD_SAMPLE ? 16 : header->size - 8U;
	if (header->type == PERF_RECORD_LOST || header->type == PERF_RECORD_THROTTLE ||
	    header->type == PERF_RECORD_UNTHROTTLE)
		ring->next_time = 0; /* any event may write these, so their tails differ */
	else
		ring->next_time = *(const uint64_t *)data_at(rings, ring, ring->tail + offset);
}

static const struct perf_event_header *whole_record(struct perf_rings *rings,
                                                    const struct perf_ring *ring)
{
	const struct perf_event_header *header = data_at(rings, ring, ring->tail);
	size_t before_end = rings->size - (ring->tail & (rings->size - 1));
	if (header->size <= before_end)
		return header;
	memcpy(rings->joined, header, before_end);
	memcpy((char *)rings->joined + before_end, data_at(rings, ring, 0),
	       header->size - before_end);
	return (const struct perf_event_header *)rings->joined;
}

void perf_rings_drain(struct perf_rings *rings, int64_t until_ns, perf_visitor *visit,
                      void *context)
{
	ARRAY_EACH (ring, rings->rings) {
		ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
		peek_time(rings, ring);
	}
	for (;;) {
		struct perf_ring *earliest = rings->rings.items;
		ARRAY_EACH (ring, rings->rings)
			earliest = ring->next_time < earliest->next_time ? ring : earliest;
		if (!earliest || earliest->next_time > (uint64_t)until_ns)
			return;

		const struct perf_event_header *record = whole_record(rings, earliest);
		visit(record, (int64_t)earliest->next_time, earliest->cpu, context);
		earliest->tail += record->size;
		__atomic_store_n(&earliest->page->data_tail, earliest->tail, __ATOMIC_RELEASE);
		peek_time(rings, earliest);
	}
}
