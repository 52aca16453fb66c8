/* A backend is a way of taking CPU samples. All its hooks run on one thread, which ends when the
 * backend closes; that lets go of any thread still traced, without waking it. */
#pragma once

#include "ptop/base/failure.h"
#include "ptop/base/random.h"
#include "ptop/sample/ledger.h"

/* What backends and their helpers share. */
struct sampling {
	struct target *target;
	struct ledger ledger;
	struct unwinder unwinder;
	struct stack stack; /* the sample in hand */
	struct random random;
	int frequency_hz; /* the user's, or 0 */
	bool launched;
	bool released;         /* the launched program has begun */
	bool polls_maps;       /* the backend gets no news of mappings */
	struct tracer *tracer; /* any backend may have threads sampled at stops */
	struct probe_set *probes;
	bool is_sheltered; /* the backend runs under shelter_run */
	void (*catch_up)(struct sampling *sampling, int64_t now); /* an open backend's collect */
	void *backend;
	int descriptor;          /* readable when the backend has work, or -1 */
	struct failure unsuited; /* a backend says here why the next one should take over */
};

struct backend {
	const char *name;
	bool (*open)(struct sampling *sampling, struct failure *why);
	void (*collect)(struct sampling *sampling, int64_t now); /* takes what has arrived */
	void (*close)(struct sampling *sampling);
};

extern const struct backend perf_backend, timer_backend, ptrace_backend;
