/* Makes up a profile from a seed: names, stacks, threads, states and times. */
#pragma once

#include "ptop/base/clock.h"
#include "ptop/profile/profile.h"
#include "ptop/profile/snapshot.h"
#include "ptop/symbol/namebook.h"

#include <stdio.h>
#include <string.h>

#define SYNTHETIC_MAX_DEPTH 256
#define SYNTHETIC_MODULES (MODULE_FIRST_MAPPED + 3)

struct synthetic {
	struct random random;
	uint32_t samples, functions, depth, threads;
	int64_t gap_ns; /* between samples */
	bool wall;
	struct profile_limits limits;
	struct namebook book; /* must outlive the snapshot */
};

static inline uint32_t draw(struct synthetic *made, uint32_t count)
{
	return (uint32_t)random_between(&made->random, 0, count);
}

static inline const char *made_up_text(struct synthetic *made, const char *prefix, uint32_t number)
{
	AUTO_FREE char *text = string_format("%s%u", prefix, number);
	return namebook_text(&made->book, text);
}

static inline void make_up_names(struct synthetic *made)
{
	struct catalog *catalog = &made->book.catalog;
	for (uint32_t i = 0; i < SYNTHETIC_MODULES; i++) {
		struct module fixed = {.name = "", .path = "", .build_id = ""};
		struct module mapped = {.name = made_up_text(made, "module", i),
		                        .path = made_up_text(made, "/opt/a b/module", i),
		                        .build_id = made_up_text(made, "abcdef0", i),
		                        .hint = i % 2 ? made_up_text(made, "hint ", i) : NULL,
		                        .kind = i % 3 ? MODULE_KIND_LIBRARY : MODULE_KIND_PROGRAM,
		                        .word_size = 8,
		                        .end_elf_addr = 100 * MIB + i,
		                        .modified_ns = i * SECOND};
		ARRAY_PUSH(catalog->modules, i < MODULE_FIRST_MAPPED ? fixed : mapped);
	}
	for (uint32_t i = 0; i <= made->functions / 8; i++)
		namebook_file(&made->book, made_up_text(made, "/src/caf\u00e9/file", i));
	/* Names repeat, as those of static functions do. */
	for (uint32_t i = 0; i < made->functions; i++) {
		const char *name = made_up_text(made, "space::Type<int>::method", i / 4);
		ARRAY_PUSH(catalog->functions,
		           {.name = name,
		            .signature = i % 3 ? name : made_up_text(made, "signature", i),
		            .note = i % 5 ? NULL : made_up_text(made, "note ", i),
		            .module = MODULE_FIRST_MAPPED + draw(made, 3),
		            .file = i % 7 ? draw(made, catalog->files.count) : NONE,
		            .line = draw(made, 1000),
		            .inlined = i % 2,
		            .calls = i % 11 ? 0 : draw(made, 1000)});
	}
}

static inline void make_up_location(struct synthetic *made, struct address address)
{
	struct catalog *catalog = &made->book.catalog;
	struct location location = {.elf_addr = address.elf_addr,
	                            .symbol_addr = address.elf_addr & ~UINT64_C(63),
	                            .symbol_size = 64,
	                            .module = address.module,
	                            .first_frame = catalog->frames.count,
	                            .frame_count = (uint16_t)(1 + draw(made, 3)),
	                            .detailed = true};
	for (uint32_t level = 0; level < location.frame_count; level++) {
		uint32_t line = draw(made, 20);
		ARRAY_PUSH(catalog->frames, {2 * draw(made, made->functions / 2) + (level > 0),
		                             line ? draw(made, catalog->files.count) : NONE, line});
	}
	ARRAY_PUSH(catalog->locations, location);
}

/* Each stack keeps most of the one before it, as a running program's do. */
static inline void make_up_samples(struct synthetic *made, struct profile *profile)
{
	struct address frames[SYNTHETIC_MAX_DEPTH];
	struct address *root = frames + SYNTHETIC_MAX_DEPTH;
	for (uint32_t i = 0, depth = 0; i < made->samples; i++) {
		uint32_t returns = 1 + draw(made, 3), wanted = made->depth / 2 + draw(made, 2);
		depth = draw(made, 200) ? depth - MIN(depth, returns) : 0;
		do {
			*(root - ++depth) =
			        (struct address){16 * (uint64_t)draw(made, 2 * made->functions),
			                         MODULE_FIRST_MAPPED + draw(made, 3)};
		} while (depth < wanted || (depth < made->depth && draw(made, 2)));

		pid_t thread = (pid_t)draw(made, made->threads);
		struct sample sample = {.time_ns = i * made->gap_ns,
		                        .weight = MILLISECOND + draw(made, 100000),
		                        .grain = draw(made, 50) ? 0 : 1000,
		                        .thread = {.pid = 100 + thread / 2, .tid = 100 + thread},
		                        .state = made->wall ? draw(made, 3) : STATE_RUNNING,
		                        .depth = depth,
		                        .frames = root - depth};
		snprintf(sample.thread.name, TASK_NAME_SIZE, "worker\377%d", thread % 100);
		strcpy(sample.thread.process_name, "fifteen-letters");
		profile_add(profile, &sample);
	}
}

static inline struct snapshot *make_up_snapshot(struct synthetic *made)
{
	struct profile profile;
	profile_init(&profile, made->limits);
	make_up_names(made);
	make_up_samples(made, &profile);
	ARRAY_EACH (address, profile.stacks.addresses)
		make_up_location(made, *address);

	struct snapshot *snapshot = snapshot_create();
	snapshot->run = (struct run_info){.command = "./made-up 'a b'",
	                                  .pid = 100,
	                                  .backend = "timer",
	                                  .passed_over = "perf: refused\nother: too",
	                                  .rate_hz = 997.5,
	                                  .lost = draw(made, 10),
	                                  .charged_ns = draw(made, 1000000),
	                                  .wall = made->wall,
	                                  .started = true};
	profile_export(&profile, made->samples * made->gap_ns, &snapshot->counts);
	catalog_copy(&snapshot->catalog, &made->book.catalog);
	profile_deinit(&profile);
	return snapshot;
}
