/* Finds a source file and splits it into clean lines, numbered as the compiler numbered them. */
#pragma once

#include "ptop/profile/catalog.h"

struct source_search {
	char *const *maps;   /* the user's OLD=NEW pairs; NULL-terminated, or NULL */
	bool for_saved_file; /* read only what the target's user could */
};

struct source {
	ARRAY(char *) lines; /* line 1 is first */
	char *path;          /* where it was found, or looked for */
	int error;           /* why it was not read, or 0 */
	bool newer;          /* than the binary, so lines may have moved */
};

void source_load(struct source *source, const char *path, const struct module *module,
                 struct source_search search);
void source_deinit(struct source *source);
const char *source_line(const struct source *source, uint32_t line); /* "" when there is none */
