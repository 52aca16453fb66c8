#include "ptop/profile/profile.h"

#include "ptop/base/clock.h"
#include "ptop/profile/thinning.h"

#include <string.h>

#define NEWEST_SPAN_NS (SECOND / 8)
/* A slice doubles its span at this many spans of age, so a month fits in about 700 slices. */
#define SPANS_BEFORE_MERGE 64

void profile_init(struct profile *profile, struct profile_limits limits)
{
	*profile = (struct profile){.limits = limits, .random = random_seeded(1)};
}

void profile_deinit(struct profile *profile)
{
	ARRAY_EACH (slice, profile->slices)
		ARRAY_FREE(slice->entries);
	ARRAY_FREE(profile->slices);
	ARRAY_FREE(profile->threads);
	stacks_deinit(&profile->stacks);
	interner_deinit(&profile->newest_entries);
	interner_deinit(&profile->thread_ids);
}

void profile_divide(struct profile *profile, int64_t time_ns)
{
	memmove(profile->boundaries_ns + 1, profile->boundaries_ns,
	        sizeof profile->boundaries_ns - sizeof *profile->boundaries_ns);
	profile->boundaries_ns[0] = time_ns;
	if (profile->slices.count) {
		struct open_slice *newest = &ARRAY_LAST(profile->slices);
		if (time_ns > newest->start_ns)
			newest->end_ns = MIN(time_ns, newest->end_ns);
	}
}

static bool is_divided(const struct profile *profile, int64_t after_ns, int64_t until_ns)
{
	for (size_t i = 0; i < LENGTH(profile->boundaries_ns); i++)
		if (profile->boundaries_ns[i] > after_ns && profile->boundaries_ns[i] <= until_ns)
			return true;
	return false;
}

static void absorb(struct profile *profile, struct open_slice *older, struct open_slice *newer)
{
	ARRAY_EACH (entry, newer->entries)
		ARRAY_PUSH(older->entries, *entry);
	ARRAY_FREE(newer->entries);
	older->end_ns = newer->end_ns;
	thinning_combine(profile, older);
}

static void merge_aged_slices(struct profile *profile, int64_t now)
{
	struct open_slice *slices = profile->slices.items;
	uint32_t kept = 0;
	for (uint32_t i = 0; i < profile->slices.count; i++) {
		struct open_slice *slice = &slices[i];
		while (now - slice->end_ns > SPANS_BEFORE_MERGE * slice->span_ns)
			slice->span_ns *= 2;

		struct open_slice *older = kept ? &slices[kept - 1] : NULL;
		if (older && older->start_ns / slice->span_ns == slice->start_ns / slice->span_ns &&
		    !is_divided(profile, older->start_ns, slice->start_ns))
			absorb(profile, older, slice);
		else
			slices[kept++] = *slice;
	}
	profile->slices.count = kept;
}

/* The cell of the time grid that holds a moment, less what lies across a boundary. */
static struct open_slice make_slice(const struct profile *profile, int64_t time_ns)
{
	int64_t grid_ns = time_ns - time_ns % NEWEST_SPAN_NS;
	struct open_slice slice = {
	        .start_ns = grid_ns, .end_ns = grid_ns + NEWEST_SPAN_NS, .span_ns = NEWEST_SPAN_NS};
	for (size_t i = 0; i < LENGTH(profile->boundaries_ns); i++) {
		int64_t boundary_ns = profile->boundaries_ns[i];
		if (boundary_ns <= time_ns)
			slice.start_ns = MAX(slice.start_ns, boundary_ns);
		else
			slice.end_ns = MIN(slice.end_ns, boundary_ns);
	}
	return slice;
}

static uint32_t intern_thread(struct profile *profile, const struct thread_label *label)
{
	uint32_t thread = interner_add(&profile->thread_ids, thread_key(label));
	*ARRAY_SLOT(profile->threads, thread) = *label;
	return thread;
}

/* Time that was read from a clock arrives late, and goes back to the slice where it was spent. */
static struct open_slice *find_slice(struct profile *profile, int64_t time_ns)
{
	uint32_t index = profile->slices.count;
	while (index > 0 && profile->slices.items[index - 1].start_ns > time_ns)
		index--;
	if (index > 0 && time_ns < profile->slices.items[index - 1].end_ns)
		return &profile->slices.items[index - 1];

	struct open_slice fresh = make_slice(profile, time_ns);
	if (index == profile->slices.count) {
		merge_aged_slices(profile, time_ns);
		interner_deinit(&profile->newest_entries);
		return ARRAY_PUSH(profile->slices, fresh);
	}
	fresh.end_ns = MIN(fresh.end_ns, profile->slices.items[index].start_ns);
	ARRAY_PUSH(profile->slices, fresh);
	struct open_slice *slice = &profile->slices.items[index];
	memmove(slice + 1, slice, (profile->slices.count - 1 - index) * sizeof *slice);
	*slice = fresh;
	return slice;
}

static struct entry *find_entry(struct profile *profile, const struct sample *sample)
{
	struct open_slice *slice = find_slice(profile, MAX(sample->time_ns, 0));
	uint32_t node = stacks_intern(&profile->stacks, sample->frames, sample->depth);
	uint32_t thread = intern_thread(profile, &sample->thread);
	if (slice == &ARRAY_LAST(profile->slices)) {
		/* Thinning empties newest_entries, which thus covers only the tail of the slice. */
		uint32_t first = slice->entries.count - profile->newest_entries.keys.count;
		uint32_t index = first + interner_add(&profile->newest_entries,
		                                      key_pair(node, thread << 2 | sample->state));
		if (index < slice->entries.count)
			return &slice->entries.items[index];
	}
	profile->entry_count++;
	return ARRAY_PUSH(
	        slice->entries,
	        {.node = node, .thread = thread & THREAD_MASK, .state = sample->state & 3});
}

void profile_add(struct profile *profile, const struct sample *sample)
{
	struct entry *entry = find_entry(profile, sample);
	double weight = (double)sample->weight;
	entry->weight += weight;
	entry->square +=
	        (float)(weight * (sample->grain ? MIN((double)sample->grain, weight) : weight));
	entry->samples += !sample->grain;
	thinning_enforce_limits(profile);
}

/* A pid stands for the last process that had it. */
static void drop_reused_ids(struct counts *counts)
{
	struct interner pids = {0};
	AUTO_FREE uint32_t *last_births = allocate(counts->threads.count, sizeof *last_births);
	ARRAY_EACH (label, counts->threads) {
		uint32_t *last = &last_births[interner_add(&pids, (uint64_t)label->pid)];
		*last = MAX(*last, label->birth);
	}
	ARRAY_EACH (label, counts->threads)
		if (label->birth < last_births[interner_find(&pids, (uint64_t)label->pid)])
			thread_label_drop_ids(label);
	interner_deinit(&pids);
}

void profile_export(const struct profile *profile, int64_t end_ns, struct counts *counts)
{
	*counts = (struct counts){.end_ns = end_ns};
	ARRAY_COPY(counts->threads, profile->threads);
	drop_reused_ids(counts);
	AUTO_FREE uint32_t *renumbered = stacks_preorder(&profile->stacks, counts);

	ARRAY_RESIZE(counts->entries, profile->entry_count);
	struct entry *copy = counts->entries.items;
	ARRAY_EACH (open, profile->slices) {
		struct slice slice = {
		        .start_ns = open->start_ns,
		        .end_ns = CLAMP(end_ns, open->start_ns + 1, open->end_ns),
		        .first_entry = (uint32_t)(copy - counts->entries.items),
		        .entry_count = open->entries.count,
		};
		ARRAY_EACH (entry, open->entries) {
			*copy = *entry;
			copy++->node = renumbered[entry->node];
			slice.cpu_ns += entry->state == STATE_RUNNING ? entry->weight : 0;
		}
		ARRAY_PUSH(counts->slices, slice);
	}
}
