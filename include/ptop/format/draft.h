/* A file is written under a temporary name and renamed when it is whole, so a failure leaves
 * whatever was there. Standard output, pipes and devices are written directly. */
#pragma once

#include "ptop/base/failure.h"

#include <stdio.h>

struct draft {
	FILE *stream;
	char *path;
	char *temporary; /* NULL for a stream */
};

bool draft_is_stream(const char *path);
bool draft_check(const char *path, struct failure *why);
bool draft_open(struct draft *draft, const char *path, struct failure *why);
bool draft_finish(struct draft *draft, struct failure *why);
/* Without `overwrite`, fails with EEXIST. An all-zero draft succeeds. */
bool draft_publish(struct draft *draft, bool overwrite, struct failure *why);
void draft_discard(struct draft *draft);
#define AUTO_DRAFT __attribute__((cleanup(draft_discard)))
