/* Uprobes, for more places than there are registers. One BPF link holds all of a placement's sites
 * and all of its process's threads. perf_event's uprobes would not do: a thread that inherits one
 * cannot fork, and each takes some 50 ms to remove while the rest go on firing. */
#include "ptop/base/file.h"
#include "ptop/base/seccomp.h"
#include "ptop/base/thread.h"
#include "ptop/sample/probe_set.h"
#include "ptop/sample/refusal.h"
#include "ptop/sample/uprobe_program.h"

#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct uprobes {
	struct uprobe_program program;
	int link;
	struct uprobe_totals last;
	uint64_t reported_hits;
};

static void *close_link(void *link)
{
	close((int)(intptr_t)link);
	return NULL;
}

/* The kernel removes the uprobes at once, but then waits for a tenth of a second. */
static void remove_link(int link)
{
	pthread_detach(thread_start(close_link, (void *)(intptr_t)link));
}

static int find_landmark(struct dl_phdr_info *info, size_t size, void *file_offset)
{
	(void)size;
	uint64_t elf_addr = (uintptr_t)calibration_landmark - info->dlpi_addr;
	for (const Elf64_Phdr *segment = info->dlpi_phdr;
	     segment < info->dlpi_phdr + info->dlpi_phnum; segment++)
		if (segment->p_type == PT_LOAD && elf_addr - segment->p_vaddr < segment->p_filesz)
			*(uint64_t *)file_offset = elf_addr - segment->p_vaddr + segment->p_offset;
	return 1;
}

static void run_calibration(void *cost_ns)
{
	*(int64_t *)cost_ns = calibration_run();
}

/* It runs on a new thread, since Linux 6.6 to 6.9 may count only a process's first. */
static int64_t try_on_landmark(const struct uprobe_program *program)
{
	uint64_t file_offset = 0, cookie = 1;
	dl_iterate_phdr(find_landmark, &file_offset);
	int link = uprobe_program_attach(program, getpid(), "/proc/self/exe", &file_offset, &cookie,
	                                 1);
	if (link < 0)
		return 0;
	int64_t cost_ns = 0;
	thread_run_to_end(run_calibration, &cost_ns);
	remove_link(link);
	return uprobe_program_totals(program).count == CALIBRATION_HITS ? cost_ns : 0;
}

static int64_t calibrate(struct failure *why)
{
	if (!seccomp_allows(SYS_bpf))
		return refusal_by_seccomp(why, "bpf");
	struct uprobe_program program;
	int64_t cost_ns = uprobe_program_load(&program, false, why) ? try_on_landmark(&program) : 0;
	uprobe_program_close(&program);
	return cost_ns ? cost_ns
	               : fail(why, 0,
	                      geteuid() ? "they need root" : "they need Linux 6.10 with BPF");
}

static bool arm(struct sampling *sampling, struct placement *placement, struct process *process,
                struct failure *why)
{
	(void)sampling;
	struct uprobes *uprobes = placement->state;
	if (!uprobes) {
		uprobes = placement->state = NEW(struct uprobes);
		if (!uprobe_program_load(&uprobes->program, placement->probe->locator.where.timed,
		                         why))
			return false;
	}

	uint32_t count = placement->match->sites.count;
	AUTO_FREE uint64_t *file_offsets = allocate(count, sizeof *file_offsets);
	AUTO_FREE uint64_t *cookies = allocate(count, sizeof *cookies);
	for (uint32_t i = 0; i < count; i++) {
		const struct site *site = &placement->match->sites.items[i];
		file_offsets[i] = image_file_offset(placement->image, site->elf_addr);
		cookies[i] = key_pair(i, (uint32_t)site->weight);
	}
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", placement->image->descriptor);
	uprobes->link = uprobe_program_attach(&uprobes->program, process->pid, path, file_offsets,
	                                      cookies, count);
	return uprobes->link >= 0 || fail(why, errno, "the kernel refuses its uprobes");
}

/* The kernel maps the page at the first hit that it cannot emulate. */
static void report_page(const struct placement *placement)
{
	AUTO_FREE char *maps = file_read_text("/proc/%d/maps", placement->pid);
	char *line = maps ? strstr(maps, " [uprobes]\n") : NULL;
	while (line && line > maps && line[-1] != '\n')
		line--;
	if (line)
		toll_add_page(&placement->probe->set->sampling->ledger.toll,
		              strtoull(line, NULL, 16));
}

static void read_hits(struct placement *placement, struct observation *sum)
{
	struct uprobes *uprobes = placement->state;
	struct uprobe_totals totals = uprobe_program_totals(&uprobes->program);
	uint64_t hits = totals.hits - uprobes->last.hits;
	observation_add(sum,
	                (struct observation){totals.count - uprobes->last.count, hits, hits, 0});

	for (struct uprobe_passage passage; uprobe_program_take(&uprobes->program, &passage);)
		stopwatch_note(&placement->probe->stopwatch,
		               &placement->match->sites.items[key_high(passage.cookie)],
		               (struct passage){key_low(passage.pid_and_tid), passage.sp,
		                                (int64_t)passage.time_ns, placement->hit_cost_ns});
	if (totals.lost != uprobes->last.lost)
		probe_note_loss(placement->probe);
	if (totals.hits / 2 >= uprobes->reported_hits && hits) {
		uprobes->reported_hits = totals.hits;
		report_page(placement);
	}
	uprobes->last = totals;
}

static void disarm(struct placement *placement)
{
	remove_link(((struct uprobes *)placement->state)->link);
}

static void release(struct placement *placement)
{
	struct uprobes *uprobes = placement->state;
	if (uprobes)
		uprobe_program_close(&uprobes->program);
	free(uprobes);
}

const struct mechanism uprobe_mechanism = {
        .calibrate = calibrate,
        .arm = arm,
        .read = read_hits,
        .disarm = disarm,
        .release = release,
};
