/* Opens a profile that is on disk: pprof, folded stacks, or a program with its gmon file. */
#pragma once

#include "ptop/profile/snapshot.h"
#include "ptop/symbol/resolver.h"

/* Must stay where it is, and outlive every holder of the snapshot. */
struct opened {
	struct snapshot *snapshot;
	struct image_set images;
	struct resolver resolver; /* owns the snapshot's strings */
};

/* `files` is FILE, or PROGRAM and GMON, and then NULL. `sample_type` picks among the values of a
 * file that has several, or is NULL. After a failure there is nothing to close. */
bool profile_open(struct opened *opened, char *const *files, const char *sample_type,
                  char *const *debug_directories, struct failure *why);
void profile_close(struct opened *opened); /* accepts an all-zero one */
