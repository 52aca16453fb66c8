#include "ptop/sample/event.h"

#include "ptop/base/memory.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define SOFTWARE(name) .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_##name
#define HARDWARE(name) .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_##name

static const struct {
	struct event event;
	const char *alias;
} named[] = {
        {{"page-faults", SOFTWARE(PAGE_FAULTS), .minor_faults = true, .major_faults = true},
         "faults"},
        {{"minor-faults", SOFTWARE(PAGE_FAULTS_MIN), .minor_faults = true}, ""},
        {{"major-faults", SOFTWARE(PAGE_FAULTS_MAJ), .major_faults = true}, ""},
        {{"context-switches", SOFTWARE(CONTEXT_SWITCHES), .in_kernel_only = true}, "cs"},
        {{"cpu-migrations", SOFTWARE(CPU_MIGRATIONS), .in_kernel_only = true}, "migrations"},
        {{"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS)}, ""},
        {{"emulation-faults", SOFTWARE(EMULATION_FAULTS)}, ""},
        {{"cycles", HARDWARE(CPU_CYCLES)}, "cpu-cycles"},
        {{"instructions", HARDWARE(INSTRUCTIONS)}, ""},
        {{"cache-references", HARDWARE(CACHE_REFERENCES)}, ""},
        {{"cache-misses", HARDWARE(CACHE_MISSES)}, ""},
        {{"branches", HARDWARE(BRANCH_INSTRUCTIONS)}, "branch-instructions"},
        {{"branch-misses", HARDWARE(BRANCH_MISSES)}, ""},
        {{"bus-cycles", HARDWARE(BUS_CYCLES)}, ""},
        {{"ref-cycles", HARDWARE(REF_CPU_CYCLES)}, ""},
        {{"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)}, "idle-cycles-frontend"},
        {{"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)}, "idle-cycles-backend"},
};

/* In the order of enum perf_hw_cache_id, and of perf_hw_cache_op_id with access and miss. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const cache_uses[] = {"loads",        "load-misses", "stores",
                                         "store-misses", "prefetches",  "prefetch-misses"};

static bool parse_cache(struct event *event, const char *name)
{
	*event = (struct event){.type = PERF_TYPE_HW_CACHE};
	for (uint64_t cache = 0; cache < LENGTH(caches); cache++)
		for (uint64_t use = 0; use < LENGTH(cache_uses); use++) {
			snprintf(event->name, sizeof event->name, "%s-%s", caches[cache],
			         cache_uses[use]);
			event->config = cache | (use / 2) << 8 | (use % 2) << 16;
			if (strcasecmp(event->name, name) == 0)
				return true;
		}
	return false;
}

static bool parse_raw(struct event *event, const char *name)
{
	size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
	if (!digits || digits > 16 || name[1 + digits])
		return false;
	*event = (struct event){.type = PERF_TYPE_RAW, .config = strtoull(name + 1, NULL, 16)};
	snprintf(event->name, sizeof event->name, "r%lx", event->config);
	return true;
}

static bool refuse_name(const char *name, struct failure *why)
{
	AUTO_FREE char *known = NULL;
	size_t size;
	FILE *stream = open_memstream(&known, &size);
	for (size_t i = 0; i < LENGTH(named); i++)
		fprintf(stream, "%s%s", i % 4 ? " " : "\n  ", named[i].event.name);
	fputs("\n  CACHE-USE, where CACHE is one of", stream);
	for (size_t i = 0; i < LENGTH(caches); i++)
		fprintf(stream, " %s", caches[i]);
	fputs("\n    and USE one of", stream);
	for (size_t i = 0; i < LENGTH(cache_uses); i++)
		fprintf(stream, " %s", cache_uses[i]);
	fclose(stream);
	fail(why, 0,
	     "there is no event '%.100s'; these are known:%s\n  rNNN, a raw event in hexadecimal\n"
	     "  cpu-clock task-clock, which mean time",
	     name, known);
	return suggest(why, "give one of them, such as -e page-faults");
}

bool event_parse(struct event *event, const char *name, struct failure *why)
{
	*event = (struct event){0};
	if (strcmp(name, "cpu-clock") == 0 || strcmp(name, "task-clock") == 0)
		return true;
	for (size_t i = 0; *name && i < LENGTH(named); i++)
		if (strcmp(name, named[i].event.name) == 0 || strcmp(name, named[i].alias) == 0) {
			*event = named[i].event;
			return true;
		}
	return parse_cache(event, name) || parse_raw(event, name) || refuse_name(name, why);
}
