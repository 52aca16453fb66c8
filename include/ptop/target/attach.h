/* Turns what the user wrote after -p or -t into processes that exist. */
#pragma once

#include "ptop/base/failure.h"
#include "ptop/target/procfs.h"

/* A list of pids with commas between, or the name of exactly one process. */
bool attach_find_processes(const char *text, struct pid_list *found, struct failure *why);
bool attach_find_thread(pid_t tid, struct pid_list *found, struct failure *why);
