/* Fetches one debug file from the servers in DEBUGINFOD_URLS, on a thread of its own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct download;

/* NULL unless the user has named a server and ptop was built with libdebuginfod. */
struct download *download_start(const char *build_id);
/* False while it runs. Then hands over a descriptor, or -1, once. */
bool download_poll(struct download *download, int *descriptor, int64_t *bytes_so_far);
void download_abandon(struct download *download); /* never waits; accepts NULL */
