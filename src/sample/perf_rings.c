#include "ptop/sample/perf_rings.h"

#include "ptop/base/clock.h"
#include "ptop/base/file.h"
#include "ptop/sample/perf_plan.h"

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
#define CACHE_LINE 64
#define PREFETCHED 640U /* a sample's fields, registers and first frames */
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

void perf_rings_init(struct perf_rings *rings)
{
	*rings = (struct perf_rings){.epoll = epoll_create1(EPOLL_CLOEXEC),
	                             .joined = allocate(LARGEST_RECORD, 1)};
}

void perf_rings_deinit(struct perf_rings *rings)
{
	perf_rings_clear(rings);
	ARRAY_FREE(rings->rings);
	ARRAY_FREE(rings->unread);
	close_pointee(&rings->epoll);
	free(rings->joined);
}

struct perf_ring *perf_rings_add(struct perf_rings *rings, struct perf_event_attr attributes,
                                 pid_t tid, int cpu, size_t size)
{
	/* The rest of the ring is for the time that ptop takes to get a CPU. */
	attributes.watermark = 1;
	attributes.wakeup_watermark = (uint32_t)(size > QUIET_RING ? size * 3 / 8 : 1);
	int descriptor = perf_open(&attributes, tid, cpu);
	if (descriptor < 0)
		return NULL;
	void *page = mmap(NULL, perf_ring_footprint(size), PROT_READ | PROT_WRITE, MAP_SHARED,
	                  descriptor, 0);
	if (page == MAP_FAILED) {
		close(descriptor);
		errno = ENOMEM;
		return NULL;
	}

	struct perf_ring *ring = NEW(struct perf_ring);
	*ring = (struct perf_ring){.attributes = attributes,
	                           .tid = tid,
	                           .cpu = cpu,
	                           .descriptor = descriptor,
	                           .size = size,
	                           .page = page,
	                           .data = (const char *)page + getpagesize()};
	epoll_ctl(rings->epoll, EPOLL_CTL_ADD, descriptor,
	          &(struct epoll_event){.events = EPOLLIN | EPOLLET, .data.ptr = ring});
	return *ARRAY_PUSH(rings->rings, ring);
}

void perf_rings_remove(struct perf_rings *rings, struct perf_ring *ring)
{
	uint32_t index = rings->rings.count - 1;
	while (rings->rings.items[index] != ring)
		index--;
	rings->rings.items[index] = ARRAY_LAST(rings->rings);
	rings->rings.count--;
	epoll_ctl(rings->epoll, EPOLL_CTL_DEL, ring->descriptor, NULL);
	munmap(ring->page, perf_ring_footprint(ring->size));
	close(ring->descriptor);
	free(ring);
}

void perf_rings_clear(struct perf_rings *rings)
{
	while (rings->rings.count)
		perf_rings_remove(rings, ARRAY_LAST(rings->rings));
}

bool perf_rings_refuse_memory(struct failure *why)
{
	fail(why, 0, "no locked memory is left for sample buffers");
	return suggest(why, "raise ulimit -l, or end another profiler");
}

/* A ring belongs to an event on ptop itself, so that it outlives every thread of the target.
 * Returns 0 or an errno. */
static int add_cpus(struct perf_rings *rings, size_t size)
{
	struct perf_event_attr owner = perf_common_attributes(PERF_COUNT_SW_DUMMY);
	owner.disabled = 1;
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
		if (!perf_rings_add(rings, owner, 0, cpu, size) && errno != ENODEV) /* offline */
			return errno;
	return rings->rings.count ? 0 : ENODEV;
}

bool perf_rings_add_cpus(struct perf_rings *rings, int64_t period_ns, struct failure *why)
{
	size_t budget = ALL_RINGS_SIZE * (size_t)MAX(MILLISECOND / period_ns, 1);
	size_t size = MOST_FOR_RINGS;
	while (size > FREE_RING &&
	       size * (size_t)sysconf(_SC_NPROCESSORS_ONLN) > MIN(budget, MOST_FOR_RINGS))
		size /= 2;

	for (int error; (error = add_cpus(rings, size)); size /= 2) {
		perf_rings_clear(rings);
		if (error != ENOMEM)
			return fail(why, error, "perf_event_open");
		if (size == MAX(16 * KIB, (size_t)getpagesize()))
			return perf_rings_refuse_memory(why);
	}
	return true;
}

void perf_rings_find_hangups(struct perf_rings *rings)
{
	struct epoll_event ready[64];
	int count = epoll_wait(rings->epoll, ready, LENGTH(ready), 0);
	for (int i = 0; i < count; i++)
		((struct perf_ring *)ready[i].data.ptr)->hung_up |=
		        (ready[i].events & EPOLLHUP) != 0;
}

static uint64_t read_head(const struct perf_ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

size_t perf_ring_unread(const struct perf_ring *ring)
{
	return read_head(ring) - ring->tail;
}

/* Records are 8-byte aligned, so a single word never wraps. */
static const void *data_at(const struct perf_ring *ring, uint64_t position)
{
	return ring->data + (position & (ring->size - 1));
}

/* The time follows the thread in a sample, and only the id follows it in other records. */
static void peek_time(struct perf_ring *ring)
{
	ring->next_time = UINT64_MAX;
	if (ring->tail == ring->head)
		return;
	const struct perf_event_header *header = data_at(ring, ring->tail);
	uint64_t offset = header->type == PERF_RECORD_SAMPLE ? 16 : header->size - 16U;
	/* A loss began with the record before it, however late it is told. */
	ring->next_time = header->type == PERF_RECORD_LOST
	                          ? 0
	                          : *(const uint64_t *)data_at(ring, ring->tail + offset);
}

static const struct perf_event_header *whole_record(struct perf_rings *rings,
                                                    const struct perf_ring *ring)
{
	const struct perf_event_header *header = data_at(ring, ring->tail);
	size_t before_end = ring->size - (ring->tail & (ring->size - 1));
	if (header->size <= before_end)
		return header;
	memcpy(rings->joined, header, before_end);
	memcpy((char *)rings->joined + before_end, data_at(ring, 0), header->size - before_end);
	return (const struct perf_event_header *)rings->joined;
}

/* Another CPU wrote the ring. A sample is read first at its two ends, and the next is likely to be
 * of the same size. */
static void prefetch_next(const struct perf_ring *ring, size_t size)
{
	uint64_t next = ring->tail + size;
	if (next == ring->head)
		return;
	for (size_t at = 0; at < MIN(size, PREFETCHED); at += CACHE_LINE)
		__builtin_prefetch(data_at(ring, next + at));
	__builtin_prefetch(data_at(ring, next + size - 8));
}

static void sift_down(struct perf_rings *rings, uint32_t parent)
{
	struct perf_ring **heap = rings->unread.items, *sinking = heap[parent];
	for (uint32_t child; (child = 2 * parent + 1) < rings->unread.count; parent = child) {
		child += child + 1 < rings->unread.count &&
		         heap[child + 1]->next_time < heap[child]->next_time;
		if (sinking->next_time <= heap[child]->next_time)
			break;
		heap[parent] = heap[child];
	}
	heap[parent] = sinking;
}

uint32_t perf_rings_drain(struct perf_rings *rings, int64_t until_ns, perf_visitor *visit,
                          void *context)
{
	rings->unread.count = 0;
	ARRAY_EACH (each, rings->rings) {
		(*each)->head = read_head(*each);
		(*each)->was_full = false;
		peek_time(*each);
		if ((*each)->next_time <= (uint64_t)until_ns)
			ARRAY_PUSH(rings->unread, *each);
	}
	for (uint32_t parent = rings->unread.count / 2; parent-- > 0;)
		sift_down(rings, parent);

	while (rings->unread.count && rings->unread.items[0]->next_time <= (uint64_t)until_ns) {
		struct perf_ring *ring = rings->unread.items[0];
		const struct perf_event_header *record = whole_record(rings, ring);
		prefetch_next(ring, record->size);
		visit(record, ring, context);
		if (record->type == PERF_RECORD_SAMPLE)
			ring->sample_size = record->size;
		ring->was_full |= perf_ring_unread(ring) + ring->sample_size >= ring->size;
		ring->tail += record->size;
		__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
		peek_time(ring);
		sift_down(rings, 0);
	}

	uint32_t full = 0;
	ARRAY_EACH (each, rings->unread)
		full += (*each)->was_full;
	return full;
}
