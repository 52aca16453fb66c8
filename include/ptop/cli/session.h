/* One run: the target, its sampler and its profile, from start to last file written. */
#pragma once

#include "ptop/cli/collector.h"
#include "ptop/cli/options.h"
#include "ptop/target/launch.h"

enum {
	EXIT_PTOP_FAILED = 125,
	EXIT_NOT_EXECUTABLE = 126,
	EXIT_NOT_FOUND = 127,
};

struct session {
	const struct options *options;
	int terminal; /* -1 in batch mode */
	int signals;
	char *command;
	bool launched;
	struct launch launch;
	struct image_set images;
	struct sample_queue queue;
	struct sampler *sampler;
	struct collector *collector;
};

/* Returns 0, or the status to exit with. `pid` is used when the options name no target. */
int session_start(struct session *session, const struct options *options, int terminal, pid_t pid,
                  struct failure *why);
/* Stops ptop, and a launched program with it, until `fg`. `typed` is as for signals_suspend. */
void session_suspend(struct session *session, bool typed);
/* Stops sampling, and returns the whole run. */
struct snapshot *session_finish(struct session *session, bool detailed);
void session_deinit(struct session *session);
