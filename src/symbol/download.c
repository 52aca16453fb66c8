#include "ptop/symbol/download.h"

#include "ptop/base/file.h"
#include "ptop/base/memory.h"

#include <pthread.h>
#include <stdatomic.h>

struct download {
	char *build_id;
	atomic_int holders;
	atomic_bool done;
	atomic_long bytes;
	int descriptor;
};

void download_abandon(struct download *download)
{
	if (!download || atomic_fetch_sub(&download->holders, 1) > 1)
		return;
	close_pointee(&download->descriptor);
	free(download->build_id);
	free(download);
}

bool download_poll(struct download *download, int *descriptor, int64_t *bytes_so_far)
{
	*bytes_so_far = download->bytes;
	if (!download->done)
		return false;
	*descriptor = download->descriptor;
	download->descriptor = -1;
	return true;
}

#ifdef HAVE_DEBUGINFOD
#include <dlfcn.h>
#include <elfutils/debuginfod.h>

/* Loaded on demand: the library brings in curl and thirty more, which would slow every start. */
#define LOOK_UP(name) ((__typeof__(name) *)dlsym(RTLD_DEFAULT, #name))

static int note_progress(debuginfod_client *client, long done, long total)
{
	(void)total;
	struct download *download = LOOK_UP(debuginfod_get_user_data)(client);
	download->bytes = done;
	return download->holders < 2;
}

static void *fetch(void *context)
{
	struct download *download = context;
	debuginfod_client *client = dlopen(DEBUGINFOD_SONAME, RTLD_NOW | RTLD_GLOBAL)
	                                    ? LOOK_UP(debuginfod_begin)()
	                                    : NULL;
	if (client) {
		LOOK_UP(debuginfod_set_user_data)(client, download);
		LOOK_UP(debuginfod_set_progressfn)(client, note_progress);
		int descriptor = LOOK_UP(debuginfod_find_debuginfo)(
		        client, (const unsigned char *)download->build_id, 0, NULL);
		download->descriptor = MAX(descriptor, -1);
		LOOK_UP(debuginfod_end)(client);
	}
	download->done = true;
	download_abandon(download);
	return NULL;
}

struct download *download_start(const char *build_id)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	if (!servers || !*servers || !*build_id)
		return NULL;

	struct download *download = NEW(struct download);
	*download = (struct download){
	        .build_id = string_copy(build_id), .holders = 2, .descriptor = -1};
	pthread_t thread;
	if (pthread_create(&thread, NULL, fetch, download) == 0) {
		pthread_detach(thread);
	} else {
		download->done = true;
		download->holders = 1;
	}
	return download;
}
#else
struct download *download_start(const char *build_id)
{
	(void)build_id;
	return NULL;
}
#endif
