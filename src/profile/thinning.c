#include "ptop/profile/thinning.h"

#include "ptop/base/clock.h"
#include "ptop/base/pool.h"

#include <string.h>

#define RECENT_NS (15 * SECOND) /* what the live screen mostly shows, and so thinned less */
#define MAX_ROUNDS 24

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	if (a->thread != b->thread)
		return COMPARE(a->thread, b->thread);
	return a->state != b->state ? COMPARE(a->state, b->state) : COMPARE(a->node, b->node);
}

static void keep_entries(struct profile *profile, struct open_slice *slice, uint32_t kept)
{
	profile->entry_count -= slice->entries.count - kept;
	slice->entries.count = kept;
	if (kept < slice->entries.capacity / 2) {
		AUTO_FREE struct entry *roomy = slice->entries.items;
		slice->entries.items = duplicate(roomy, kept, sizeof *roomy);
		slice->entries.capacity = kept;
	}
}

void thinning_combine(struct profile *profile, struct open_slice *slice)
{
	ARRAY_SORT(slice->entries, compare_entries);
	uint32_t kept = 0;
	ARRAY_EACH (entry, slice->entries) {
		struct entry *last = kept ? &slice->entries.items[kept - 1] : NULL;
		if (!last || compare_entries(last, entry) != 0) {
			slice->entries.items[kept++] = *entry;
			continue;
		}
		last->weight += entry->weight;
		last->square += entry->square;
		last->samples += entry->samples;
	}
	keep_entries(profile, slice, kept);
}

static void draw_one_of_two(struct random *random, struct entry *kept, const struct entry *other)
{
	double weight = kept->weight + other->weight;
	if (random_unit(random) * weight < other->weight)
		kept->node = other->node;
	kept->square += other->square + (float)(2 * kept->weight * other->weight);
	kept->samples += other->samples;
	kept->weight = weight;
}

static int compare_in_preorder(const void *left, const void *right, void *preorder)
{
	struct entry a = *(const struct entry *)left, b = *(const struct entry *)right;
	a.node = ((const uint32_t *)preorder)[a.node];
	b.node = ((const uint32_t *)preorder)[b.node];
	return compare_entries(&a, &b);
}

static void thin_slice(struct profile *profile, struct open_slice *slice, double light)
{
	uint32_t kept = 0;
	struct entry *waiting = NULL;
	ARRAY_EACH (entry, slice->entries) {
		if (entry->weight <= light && waiting && waiting->thread == entry->thread &&
		    waiting->state == entry->state) {
			draw_one_of_two(&profile->random, waiting, entry);
			waiting = NULL;
			continue;
		}
		if (entry->weight <= light)
			waiting = &slice->entries.items[kept];
		slice->entries.items[kept++] = *entry;
	}
	keep_entries(profile, slice, kept);
}

static void drop_unused_nodes(struct profile *profile)
{
	AUTO_FREE bool *used = allocate(profile->stacks.nodes.keys.count, sizeof *used);
	ARRAY_EACH (slice, profile->slices)
		ARRAY_EACH (entry, slice->entries)
			used[entry->node] = true;

	AUTO_FREE uint32_t *renumbered = stacks_keep(&profile->stacks, used);
	ARRAY_EACH (slice, profile->slices)
		ARRAY_EACH (entry, slice->entries)
			entry->node = renumbered[entry->node];
}

/* The harmonic mean, which a few very heavy stacks do not move. */
static double typical_weight(const struct profile *profile)
{
	double inverse_sum = 0;
	ARRAY_EACH (slice, profile->slices)
		ARRAY_EACH (entry, slice->entries)
			inverse_sum += 1 / MAX(entry->weight, 1);
	return profile->entry_count / MAX(inverse_sum, 1e-30);
}

static void thin_stacks(struct profile *profile, double light)
{
	struct counts tree = {0};
	AUTO_FREE uint32_t *preorder = stacks_preorder(&profile->stacks, &tree);
	counts_deinit(&tree);

	int64_t recent_ns = ARRAY_LAST(profile->slices).end_ns - RECENT_NS;
	ARRAY_EACH (slice, profile->slices) {
		qsort_r(slice->entries.items, slice->entries.count, sizeof(struct entry),
		        compare_in_preorder, preorder);
		thin_slice(profile, slice, slice->end_ns > recent_ns ? light / 8 : light);
	}
	drop_unused_nodes(profile);
}

struct ranked_thread {
	uint64_t weight;
	uint32_t thread;
};

/* Ever-new programs would bring ever-new pools, so past `most` of them they share one. */
static uint64_t pool_label(struct thread_label *label, struct pool *names, uint32_t most)
{
	static const char others[TASK_NAME_SIZE] = "[others]";
	uint32_t number = pool_number(pool_string(names, label->process_name));
	if (number >= most || strcmp(label->process_name, others) == 0) {
		memcpy(label->process_name, others, sizeof others);
		number = most;
	}
	thread_label_drop_ids(label);
	return key_pair(NONE, number);
}

/* Keeps the `kept` busiest threads, and pools the rest by the name of their process. */
static void pool_light_threads(struct profile *profile, uint32_t kept)
{
	uint32_t count = profile->threads.count;
	AUTO_FREE struct ranked_thread *ranked = allocate(count, sizeof *ranked);
	for (uint32_t i = 0; i < count; i++)
		ranked[i].thread = i;
	ARRAY_EACH (slice, profile->slices)
		ARRAY_EACH (entry, slice->entries)
			ranked[entry->thread].weight +=
			        entry->state == STATE_RUNNING ? (uint64_t)entry->weight : 0;
	array_sort(ranked, count, sizeof *ranked, compare_leading_key);

	AUTO_FREE struct thread_label *old = duplicate(profile->threads.items, count, sizeof *old);
	AUTO_FREE uint32_t *renumbered = allocate(count, sizeof *renumbered);
	struct pool names = {0};
	interner_deinit(&profile->thread_ids);
	profile->threads.count = 0;
	for (uint32_t i = count; i-- > 0;) {
		struct thread_label label = old[ranked[i].thread];
		uint64_t key = thread_key(&label);
		if (count - i > kept || label.pid == 0)
			key = pool_label(&label, &names, kept / 2 + 1);
		renumbered[ranked[i].thread] = interner_add(&profile->thread_ids, key);
		*ARRAY_SLOT(profile->threads, renumbered[ranked[i].thread]) = label;
	}
	pool_deinit(&names);

	ARRAY_EACH (slice, profile->slices) {
		ARRAY_EACH (entry, slice->entries)
			entry->thread = renumbered[entry->thread] & THREAD_MASK;
		thinning_combine(profile, slice);
	}
}

/* How many entries would be left if each thread kept one in each slice. */
static uint32_t count_thread_runs(const struct profile *profile)
{
	AUTO_FREE const struct open_slice **last_seen =
	        allocate(profile->threads.count, sizeof *last_seen);
	uint32_t runs = 0;
	ARRAY_EACH (slice, profile->slices) {
		ARRAY_EACH (entry, slice->entries) {
			runs += last_seen[entry->thread] != slice;
			last_seen[entry->thread] = slice;
		}
	}
	return runs;
}

static bool exceeds(const struct profile *profile, double fraction)
{
	return profile->stacks.nodes.keys.count > fraction * profile->limits.nodes ||
	       profile->entry_count > fraction * profile->limits.entries;
}

void thinning_enforce_limits(struct profile *profile)
{
	bool crowded = profile->threads.count > profile->limits.threads;
	if (!crowded && !exceeds(profile, 1))
		return;

	interner_deinit(&profile->newest_entries);
	if (crowded)
		pool_light_threads(profile, profile->limits.threads / 2);

	double light = 2 * typical_weight(profile);
	for (int round = 0; round < MAX_ROUNDS && exceeds(profile, 0.75); round++) {
		/* Only stacks of one thread and slice pair up, so a crowd can block the way. */
		if (count_thread_runs(profile) > profile->limits.entries / 2)
			pool_light_threads(profile, profile->threads.count / 2);
		else
			thin_stacks(profile, light);
		light *= 2;
	}
}
