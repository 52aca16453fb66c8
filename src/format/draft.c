#include "ptop/format/draft.h"

#include "ptop/base/clock.h"
#include "ptop/base/memory.h"
#include "ptop/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool refuse(struct failure *why, int error, const char *path)
{
	fail(why, error, "cannot write %s", path);
	if (error == ENOSPC || error == EDQUOT || error == EFBIG)
		return suggest(
		        why,
		        "free some space or choose another disk; any earlier file is unchanged");
	if (error == ENOENT)
		return suggest(why, "create the directory first");
	return error != EPIPE && suggest(why, "choose a file in a directory that you may write to");
}

bool draft_is_stream(const char *path)
{
	struct stat status;
	return strcmp(path, "-") == 0 || text_starts_with(path, "/dev/std") ||
	       text_starts_with(path, "/dev/fd/") ||
	       (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

bool draft_check(const char *path, struct failure *why)
{
	AUTO_DRAFT struct draft draft = {0};
	if (draft_is_stream(path))
		return strcmp(path, "-") == 0 || access(path, W_OK) == 0 ||
		       refuse(why, errno, path);
	return draft_open(&draft, path, why);
}

static int open_temporary(struct draft *draft)
{
	struct stat old;
	bool exists = stat(draft->path, &old) == 0;
	if (exists && S_ISDIR(old.st_mode)) {
		errno = EISDIR;
		return -1;
	}
	if (exists ? access(draft->path, W_OK) < 0 : errno != ENOENT)
		return -1;

	int folder_length = (int)(text_basename(draft->path) - draft->path);
	AUTO_FREE char *name = string_format("%.*s.ptop-%d-%" PRIx64, folder_length, draft->path,
	                                     getpid(), (uint64_t)now_ns());
	int descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
	                      exists ? old.st_mode & 0666 : 0666);
	if (descriptor < 0)
		return -1;
	if (exists) /* the umask is for new files */
		fchmod(descriptor, old.st_mode & 0666);
	draft->temporary = string_copy(name);
	return descriptor;
}

bool draft_open(struct draft *draft, const char *path, struct failure *why)
{
	bool is_stream = draft_is_stream(path);
	struct stat link;
	/* A link is written through, as by a shell's redirection. */
	draft->path = !is_stream && lstat(path, &link) == 0 && S_ISLNK(link.st_mode) &&
	                              access(path, F_OK) == 0
	                      ? realpath(path, NULL)
	                      : NULL;
	draft->path = draft->path ? draft->path : string_copy(path);

	int descriptor;
	if (strcmp(path, "-") == 0)
		descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else
		descriptor = is_stream ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC)
		                       : open_temporary(draft);
	draft->stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
	return draft->stream || refuse(why, errno, path);
}

bool draft_finish(struct draft *draft, struct failure *why)
{
	bool written = fflush(draft->stream) == 0 && !ferror(draft->stream) &&
	               (!draft->temporary || fsync(fileno(draft->stream)) == 0);
	return written || refuse(why, errno ? errno : EIO, draft->path);
}

bool draft_publish(struct draft *draft, bool overwrite, struct failure *why)
{
	if (!draft->temporary)
		return true;
	int result = renameat2(AT_FDCWD, draft->temporary, AT_FDCWD, draft->path,
	                       overwrite ? 0 : RENAME_NOREPLACE);
	if (result < 0 && errno == EINVAL) /* NFS cannot rename without replacing */
		result = link(draft->temporary, draft->path);
	return result == 0 || refuse(why, errno, draft->path);
}

void draft_discard(struct draft *draft)
{
	if (draft->stream)
		fclose(draft->stream);
	if (draft->temporary)
		unlink(draft->temporary);
	free(draft->temporary);
	free(draft->path);
}
