#include "ptop/sample/mechanism.h"

#include "ptop/base/clock.h"
#include "ptop/sample/probe.h"

static const struct site *site_at(const struct placement *placement, uint64_t runtime_addr)
{
	uint64_t elf_addr = runtime_addr - placement->bias;
	uint32_t rank = ARRAY_RANK(placement->match->sites, elf_addr);
	const struct site *site = rank ? &placement->match->sites.items[rank - 1] : NULL;
	return site && site->elf_addr == elf_addr ? site : NULL;
}

const struct site *placement_note_passage(struct placement *placement, uint32_t tid,
                                          const struct registers *registers, int64_t time_ns)
{
	const struct architecture *architecture = registers->architecture;
	const struct site *site = site_at(placement, registers->values[architecture->pc]);
	if (site && placement->probe->locator.where.timed)
		stopwatch_note(&placement->probe->stopwatch, site,
		               (struct passage){tid, registers->values[architecture->sp], time_ns,
		                                placement->hit_cost_ns});
	return site;
}

void observation_add(struct observation *sum, struct observation thread)
{
	sum->count += thread.count;
	sum->hits += thread.hits;
	if (thread.busiest > sum->busiest) {
		sum->busiest = thread.busiest;
		sum->running_ns = thread.running_ns;
	}
}

void calibration_landmark(void)
{
}

int64_t calibration_run(void)
{
	void (*volatile pass)(void) = calibration_landmark;
	pass(); /* the first hit sets things up */
	int64_t start_ns = own_cpu_ns();
	for (int i = 1; i < CALIBRATION_HITS; i++)
		pass();
	return MAX((own_cpu_ns() - start_ns) / (CALIBRATION_HITS - 1), 1);
}
