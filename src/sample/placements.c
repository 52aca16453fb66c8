#include "ptop/sample/placements.h"

#include "ptop/sample/probe_set.h"

#include <errno.h>

static bool covers_mapping(const struct placement *placement, const struct process *process,
                           const struct mapping *mapping)
{
	if (mapping->image != placement->image || mapping->bias != placement->bias)
		return false;
	if (process->birth == placement->birth && process->pid == placement->pid)
		return process->execs == placement->execs;
	return placement->armed && placement->mechanism->is_inherited && !process->execs &&
	       process->birth > placement->armed_at_births;
}

bool placement_covers(const struct placement *placement, const struct process *process)
{
	const struct mapping *mapping = memory_map_find(
	        &process->map, placement->match->sites.items->elf_addr + placement->bias);
	return mapping && covers_mapping(placement, process, mapping);
}

static void note_trouble(struct probe *probe, const struct failure *why)
{
	probe->has_gaps = true;
	if (why->error != ESRCH)
		probe->trouble = *why;
}

static bool arm(struct placement *placement)
{
	struct sampling *sampling = placement->probe->set->sampling;
	struct process *process = target_process(sampling->target, placement->pid);
	struct failure why;
	placement->armed = process && placement->mechanism->arm(sampling, placement, process, &why);
	placement->armed_at_births = sampling->target->births;
	if (process && !placement->armed)
		note_trouble(placement->probe, &why);
	return placement->armed;
}

static void read_hits(struct placement *placement)
{
	struct probe *probe = placement->probe;
	struct observation seen = {0};
	placement->mechanism->read(placement, &seen);
	toll_add(&probe->set->sampling->ledger.toll, (int64_t)seen.hits * placement->hit_cost_ns);
	placement->unread.count += seen.count;
	placement->unread.hits += seen.hits;
	placement->unread.busiest += seen.busiest;
	placement->unread.running_ns += seen.running_ns;
}

static void hand_over(struct placement *placement)
{
	read_hits(placement);
	observation_add(&placement->probe->unread, placement->unread);
	placement->unread = (struct observation){0};
}

static void disarm(struct placement *placement)
{
	if (!placement->armed)
		return;
	hand_over(placement);
	placement->mechanism->disarm(placement);
	placement->armed = false;
}

static void drop(struct probe *probe, uint32_t index)
{
	struct placement *placement = probe->placements.items[index];
	disarm(placement);
	if (placement->mechanism->release)
		placement->mechanism->release(placement);
	free(placement);
	probe->placements.items[index] = probe->placements.items[--probe->placements.count];
}

static bool is_placed(const struct probe *probe, const struct process *process,
                      const struct mapping *mapping)
{
	ARRAY_EACH (placement, probe->placements)
		if (covers_mapping(*placement, process, mapping))
			return true;
	return false;
}

static void place(struct probe *probe, struct process *process, const struct mapping *mapping,
                  const struct match *match)
{
	struct placement placement = {.probe = probe,
	                              .match = match,
	                              .image = mapping->image,
	                              .bias = mapping->bias,
	                              .pid = process->pid,
	                              .birth = process->birth,
	                              .execs = process->execs};
	struct failure why = {0};
	if (!probe_set_choose_mechanism(probe->set, &placement, process, &why)) {
		if (why.message[0])
			note_trouble(probe, &why);
		return;
	}

	ARRAY_EACH (site, match->sites)
		toll_add_site(&probe->set->sampling->ledger.toll,
		              (struct address){site->elf_addr, mapping->image->module});
	ARRAY_PUSH(probe->placements, duplicate(&placement, 1, sizeof placement));
	if (probe->armed && !arm(ARRAY_LAST(probe->placements)))
		drop(probe, probe->placements.count - 1);
	probe->meter.hit_cost_ns = MAX(probe->meter.hit_cost_ns, placement.hit_cost_ns);
}

uint32_t placements_add(struct probe *probe, struct process *process)
{
	uint32_t lacked = 0, places = 0;
	ARRAY_EACH (mapping, process->map.mappings) {
		const struct match *match = locator_match(&probe->locator, mapping->image);
		uint64_t first_addr = match ? match->sites.items->elf_addr + mapping->bias : 0;
		if (!match || first_addr < mapping->start || first_addr >= mapping->end)
			continue;
		places += match->sites.count;
		if (!is_placed(probe, process, mapping)) {
			place(probe, process, mapping, match);
			lacked++;
		}
	}
	probe->places = MAX(probe->places, places);
	return lacked;
}

static bool is_stale(const struct placement *placement, const struct target *target)
{
	const struct process *owner = target_process(target, placement->pid);
	if (owner && placement_covers(placement, owner))
		return false;
	EACH_PROCESS (process, target)
		if (placement_covers(placement, process))
			return false;
	return true;
}

void placements_drop_stale(struct probe *probe)
{
	for (uint32_t i = probe->placements.count; i-- > 0;)
		if (is_stale(probe->placements.items[i], probe->set->sampling->target))
			drop(probe, i);
}

void placements_drop_all(struct probe *probe)
{
	while (probe->placements.count)
		drop(probe, probe->placements.count - 1);
}

void placements_arm(struct probe *probe)
{
	for (uint32_t i = probe->placements.count; i-- > 0;)
		if (!arm(probe->placements.items[i]))
			drop(probe, i);
	probe->armed = true;
}

void placements_disarm(struct probe *probe)
{
	ARRAY_EACH (placement, probe->placements)
		disarm(*placement);
	probe->armed = false;
}

void placements_read(struct probe *probe)
{
	ARRAY_EACH (placement, probe->placements)
		if ((*placement)->armed)
			read_hits(*placement);
}

struct observation placements_take(struct probe *probe)
{
	ARRAY_EACH (placement, probe->placements)
		if ((*placement)->armed)
			hand_over(*placement);
	struct observation seen = probe->unread;
	probe->unread = (struct observation){0};
	return seen;
}
