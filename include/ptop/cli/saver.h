/* Saves from the screen. The window is fixed at the key, and written once its inlined calls and
 * lines have been read. Nothing is ever overwritten. An all-zero saver is idle. */
#pragma once

#include "ptop/ui/view.h"

#include <stdio.h>

struct save_job {
	struct snapshot *snapshot;
	struct lens lens;
	char *path; /* empty to have names made up */
};

struct saver {
	ARRAY(struct save_job) jobs;
	ARRAY(char *) outcomes; /* repeated when the screen has closed */
	char *const *source_maps;
};

void saver_request(struct saver *saver, const struct window *window, const char *path);
bool saver_is_waiting(const struct saver *saver);
void saver_work(struct saver *saver, const struct snapshot *latest, struct navigator *navigator);
void saver_report(const struct saver *saver, FILE *stream);
void saver_deinit(struct saver *saver);
