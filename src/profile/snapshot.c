#include "ptop/profile/snapshot.h"

struct snapshot *snapshot_create(void)
{
	return snapshot_hold(NEW(struct snapshot));
}

struct snapshot *snapshot_hold(struct snapshot *snapshot)
{
	atomic_fetch_add(&snapshot->holders, 1);
	return snapshot;
}

void snapshot_release(struct snapshot *snapshot)
{
	if (!snapshot || atomic_fetch_sub(&snapshot->holders, 1) > 1)
		return;
	counts_deinit(&snapshot->counts);
	catalog_deinit(&snapshot->catalog);
	ARRAY_FREE(snapshot->readings.list);
	free(snapshot);
}

struct snapshot *snapshot_rename(const struct snapshot *numbers, const struct snapshot *names)
{
	struct snapshot *snapshot = snapshot_create();
	snapshot->run = numbers->run;
	snapshot->run.progress[0] = '\0';
	snapshot->detailed = names->detailed;
	counts_copy(&snapshot->counts, &numbers->counts);
	catalog_copy(&snapshot->catalog, &names->catalog);
	ARRAY_COPY(snapshot->readings.list, numbers->readings.list);
	return snapshot;
}

double snapshot_cpu_use(const struct snapshot *snapshot, int64_t from_ns, int64_t to_ns)
{
	from_ns = MAX(from_ns, 0);
	double cpu_ns = 0;
	ARRAY_EACH (slice, snapshot->counts.slices) {
		int64_t overlap_ns = MIN(slice->end_ns, to_ns) - MAX(slice->start_ns, from_ns);
		if (overlap_ns > 0)
			cpu_ns += slice->cpu_ns * (double)overlap_ns /
			          (double)(slice->end_ns - slice->start_ns);
	}
	return to_ns > from_ns ? cpu_ns / (double)(to_ns - from_ns) : 0;
}
