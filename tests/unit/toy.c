#include "toy.h"

#include <stdio.h>
#include <string.h>

enum {
	SIM = MODULE_FIRST_MAPPED,
	LIBM
};

static const struct function functions[TOY_FUNCTIONS] = {
        [TOY_START] = {.name = "_start", .module = SIM, .file = NONE},
        [TOY_MAIN] = {.name = "main", .module = SIM, .line = 24},
        [TOY_STEP] = {.name = "Solver<std::vector<Body<double>>>::step",
                      .module = SIM,
                      .line = 13,
                      .inlined = true},
        [TOY_COLLIDE] = {.name = "Solver<std::vector<Body<double>>>::collide",
                         .module = SIM,
                         .line = 2,
                         .inlined = true},
        [TOY_INTEGRATE] = {.name = "Solver<std::vector<Body<double>>>::integrate",
                           .module = SIM,
                           .line = 8,
                           .inlined = true},
        [TOY_RENDER] = {.name = "render", .module = SIM, .line = 20, .inlined = true},
        [TOY_SINE] = {.name = "__sin_fma", .module = LIBM, .file = NONE},
        [TOY_SORT_INT] = {.name = "sort<int>", .module = SIM, .line = 32},
        [TOY_SORT_PAIR] = {.name = "sort<std::pair<int, int>>", .module = SIM, .line = 32},
        [TOY_WALK] = {.name = "walk", .module = SIM, .line = 33},
        [TOY_VISIT] = {.name = "visit\033[31m", .module = SIM, .line = 34},
        [TOY_KERNEL] = {.name = "[kernel]",
                        .note = "CPU time in the kernel that no sample saw.",
                        .file = NONE},
        [TOY_CUT] = {.name = "[cut]", .file = NONE},
        [TOY_WAIT] = {.name = "[in futex]", .module = MODULE_WAITS, .file = NONE},
};

static const struct place {
	struct address address;
	uint16_t frame_count;
	struct frame frames[3];
} places[TOY_PLACES] = {
        [AT_START] = {{0x10100, SIM}, 1, {{TOY_START, NONE, 0}}},
        [AT_COLLIDE] = {{0x10000, SIM},
                        3,
                        {{TOY_MAIN, 0, 27}, {TOY_STEP, 0, 15}, {TOY_COLLIDE, 0, 4}}},
        [AT_INTEGRATE] = {{0x10008, SIM},
                          3,
                          {{TOY_MAIN, 0, 27}, {TOY_STEP, 0, 16}, {TOY_INTEGRATE, 0, 10}}},
        [AT_RENDER] = {{0x10011, SIM}, 2, {{TOY_MAIN, 0, 28}, {TOY_RENDER, 0, 22}}},
        [CALLS_SINE] = {{0x10010, SIM},
                        3,
                        {{TOY_MAIN, 0, 27}, {TOY_STEP, 0, 16}, {TOY_INTEGRATE, 0, 11}}},
        [CALLS_SORT] = {{0x10014, SIM}, 1, {{TOY_MAIN, 0, 29}}},
        [CALLS_WALK] = {{0x10015, SIM}, 1, {{TOY_MAIN, 0, 29}}},
        [AT_SINE] = {{0x7000, LIBM}, 1, {{TOY_SINE, NONE, 0}}},
        [AT_SORT_INT] = {{0x10200, SIM}, 1, {{TOY_SORT_INT, 0, 32}}},
        [AT_SORT_PAIR] = {{0x10300, SIM}, 1, {{TOY_SORT_PAIR, 0, 32}}},
        [AT_WALK] = {{0x10400, SIM}, 1, {{TOY_WALK, 0, 33}}},
        [WALK_CALLS_WALK] = {{0x10410, SIM}, 1, {{TOY_WALK, 0, 33}}},
        [WALK_CALLS_VISIT] = {{0x10420, SIM}, 1, {{TOY_WALK, 0, 33}}},
        [VISIT_CALLS_WALK] = {{0x10500, SIM}, 1, {{TOY_VISIT, 0, 34}}},
        [AT_KERNEL] = {{MARKER_KERNEL, MODULE_MARKERS}, 1, {{TOY_KERNEL, NONE, 0}}},
        [AT_CUT] = {{MARKER_CUT, MODULE_MARKERS}, 1, {{TOY_CUT, NONE, 0}}},
        [AT_WAIT] = {{202, MODULE_WAITS}, 1, {{TOY_WAIT, NONE, 0}}},
};

void toy_add(struct profile *profile, struct toy_sample toy, const enum toy_place *stack)
{
	struct address frames[64];
	uint32_t depth = 0;
	while (stack[depth] != TOY_PLACES)
		depth++;
	for (uint32_t i = 0; i < depth; i++)
		frames[depth - 1 - i] = places[stack[i]].address;

	struct sample sample = {
	        .time_ns = toy.time_ns,
	        .weight = toy.weight_ns ? toy.weight_ns : MILLISECOND,
	        .thread = {.pid = 100,
	                   .tid = 100 + toy.tid,
	                   .process_name = "sim",
	                   .state = toy.tid ? 'S' : 'R'},
	        .state = toy.state,
	        .depth = depth,
	        .frames = frames,
	};
	snprintf(sample.thread.name, sizeof sample.thread.name, "%s", toy.tid ? "worker" : "sim");
	profile_add(profile, &sample);
}

static void add_location(struct catalog *catalog, struct address address)
{
	const struct place *place = places;
	while (place->address.elf_addr != address.elf_addr ||
	       place->address.module != address.module)
		place++;
	ARRAY_PUSH(catalog->locations, {.elf_addr = address.elf_addr,
	                                .module = address.module,
	                                .first_frame = catalog->frames.count,
	                                .frame_count = place->frame_count,
	                                .detailed = true});
	for (uint16_t i = 0; i < place->frame_count; i++)
		ARRAY_PUSH(catalog->frames, place->frames[i]);
}

struct snapshot *toy_snapshot(const struct profile *profile, int64_t end_ns)
{
	struct snapshot *snapshot = snapshot_create();
	struct catalog *catalog = &snapshot->catalog;
	snapshot->run = (struct run_info){.command = "./sim --steps 9000",
	                                  .pid = 100,
	                                  .process_count = 1,
	                                  .thread_count = 2,
	                                  .backend = "perf",
	                                  .rate_hz = 1000,
	                                  .started = true};
	snapshot->detailed = true;
	profile_export(profile, end_ns, &snapshot->counts);

	for (int i = 0; i < MODULE_FIRST_MAPPED; i++)
		ARRAY_PUSH(catalog->modules, {.name = "", .path = "", .build_id = ""});
	ARRAY_PUSH(catalog->modules,
	           {.name = "sim", .path = "sim", .build_id = "", .kind = MODULE_KIND_PROGRAM});
	ARRAY_PUSH(catalog->modules, {.name = "libm.so.6",
	                              .path = "/usr/lib/libm.so.6",
	                              .build_id = "",
	                              .hint = "No debug info.",
	                              .kind = MODULE_KIND_LIBRARY});
	ARRAY_PUSH(catalog->files, "sim.txt");
	for (size_t i = 0; i < TOY_FUNCTIONS; i++)
		ARRAY_PUSH(catalog->functions, functions[i])->signature = functions[i].name;
	ARRAY_EACH (address, profile->stacks.addresses)
		add_location(catalog, *address);
	return snapshot;
}

static void add_cycle(struct profile *profile, int64_t time_ns)
{
	const struct {
		int count;
		pid_t tid;
		const enum toy_place *stack;
	} mix[] = {
	        {45, 0, TOY_STACK(AT_START, AT_COLLIDE)},
	        {27, 0, TOY_STACK(AT_START, AT_INTEGRATE)},
	        {18, 0, TOY_STACK(AT_START, AT_RENDER)},
	        {16, 0, TOY_STACK(AT_START, CALLS_SINE, AT_SINE)},
	        {4, 0, TOY_STACK(AT_KERNEL)},
	        {1, 0, TOY_STACK(AT_CUT, AT_SINE)},
	        {8, 1, TOY_STACK(AT_START, CALLS_WALK, WALK_CALLS_WALK, WALK_CALLS_WALK, AT_WALK)},
	        {4, 1,
	         TOY_STACK(AT_START, CALLS_WALK, WALK_CALLS_VISIT, VISIT_CALLS_WALK, AT_WALK)},
	        {time_ns / (2 * SECOND) == 6 ? 70 : 0, 1,
	         TOY_STACK(AT_START, CALLS_SORT, AT_SORT_INT)},
	        {time_ns / (2 * SECOND) == 6 ? 40 : 0, 1,
	         TOY_STACK(AT_START, CALLS_SORT, AT_SORT_PAIR)},
	};
	for (size_t i = 0; i < LENGTH(mix); i++)
		for (int n = 0; n < mix[i].count; n++)
			toy_add(profile, (struct toy_sample){.time_ns = time_ns, .tid = mix[i].tid},
			        mix[i].stack);
}

struct snapshot *toy_run(void)
{
	struct profile profile;
	profile_init(&profile, PROFILE_SCREEN_LIMITS);
	for (int64_t time_ns = 0; time_ns < 20 * SECOND; time_ns += SECOND / 8)
		add_cycle(&profile, time_ns);
	struct snapshot *snapshot = toy_snapshot(&profile, 20 * SECOND);
	profile_deinit(&profile);
	return snapshot;
}
