/* What the readers share: building a snapshot from untrusted stacks, within limits. */
#pragma once

#include "ptop/profile/snapshot.h"
#include "ptop/profile/stacks.h"
#include "ptop/symbol/resolver.h"

#define IMPORT_MAX_SIZE (512 * MIB) /* after decompression */
#define IMPORT_MAX_DEPTH 131072
#define IMPORT_MAX_INLINE_DEPTH 1024
#define IMPORT_MAX_RECORDS 4000000      /* of each kind: samples, locations, names... */
#define IMPORT_MAX_TREE_FRAMES 32000000 /* in the call tree, inlined ones included */
#define IMPORT_MAX_NAME_LENGTH 8192     /* a longer name is clipped */
#define IMPORT_MAX_WEIGHT 4e18

struct dated_entry {
	struct entry entry;
	uint32_t slice;
};

struct import {
	const char *path, *sample_type;
	struct failure *why;
	struct snapshot *snapshot;
	struct resolver *resolver;
	struct catalog *catalog; /* the resolver's */
	struct pool identities;  /* of functions */
	struct pool thread_labels;
	struct stacks stacks;
	ARRAY(uint32_t) path_nodes; /* of the last stack, root first */
	bool in_preorder;           /* so a frame that the last stack lacks is a new node */
	ARRAY(struct dated_entry) entries;
	uint64_t tree_frames;
	double weight;
};

void import_init(struct import *import, struct resolver *resolver);
/* Hands over the snapshot. One without slices gets a single slice. */
struct snapshot *import_finish(struct import *import);
void import_deinit(struct import *import);

/* Each fills in the failure, and returns false. */
bool import_damaged(struct import *import, const char *how);
bool import_exceeds(struct import *import, double limit, const char *what);

/* Keeps a copy of text that need not end in a NUL. */
const char *import_raw_text(struct import *import, const char *text, size_t length);

uint32_t import_module(struct import *import, const char *path, enum module_kind kind);
/* Functions with the same signature, module, inlining and `identity` get the same number. */
uint32_t import_function(struct import *import, struct function function, uint64_t identity);
/* The same for a name that another tool wrote, which may be mangled. */
uint32_t import_named_function(struct import *import, const char *name, uint32_t module,
                               bool inlined);
uint32_t import_location(struct import *import, struct location location,
                         const struct frame *frames, uint32_t frame_count);
enum marker import_marker_named(const char *name); /* MARKER_COUNT when there is none */
uint32_t import_marker(struct import *import, enum marker marker); /* a new location */
uint32_t import_thread(struct import *import, const struct thread_label *label);

/* Finds the node for a stack: `count` locations, leaf first, under the `shared` outermost frames
 * of the stack before it. */
bool import_stack(struct import *import, const uint64_t *locations, uint32_t count, uint32_t shared,
                  uint32_t *node);
/* `place` gives the node, thread and state. */
bool import_entry(struct import *import, struct entry place, uint32_t slice, struct cost cost,
                  uint64_t samples);

typedef bool format_reader(struct import *import, struct bytes bytes);
format_reader pprof_read, folded_read;
bool gmon_read(struct import *import, struct bytes bytes, const char *program);
