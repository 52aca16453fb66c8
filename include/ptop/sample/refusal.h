/* Finds out why the kernel said no, and names the smallest fix. Each returns false. */
#pragma once

#include "ptop/base/failure.h"
#include "ptop/sample/event.h"
#include "ptop/target/target.h"

bool refusal_by_seccomp(struct failure *why, const char *system_call);
bool refusal_of_event(struct failure *why, const struct event *event, int error);
/* Both reword a failure whose errno is a refusal, and leave any other as it is. */
bool refusal_explain_perf(struct failure *why, const struct target *target);
bool refusal_explain_ptrace(struct failure *why, pid_t tid);
