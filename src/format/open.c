#include "ptop/format/open.h"

#include "ptop/base/text.h"
#include "ptop/format/format.h"
#include "ptop/format/import.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

#define READ_SIZE ((uint32_t)(256 * KIB))
#define SNIFFED_SIZE (4 * KIB)

struct contents {
	ARRAY(uint8_t) bytes;
};

static bool suggest_launch(struct import *import)
{
	AUTO_FREE char *path =
	        string_format("%s%s", strchr(import->path, '/') ? "" : "./", import->path);
	AUTO_FREE char *quoted = text_shell_quote(path);
	return suggest(import->why, "to run and profile a program, use: ptop -- %s", quoted);
}

static bool read_to_end(struct import *import, gzFile file, struct contents *contents)
{
	for (int length = 1; length > 0;) {
		uint32_t size = contents->bytes.count;
		if (size > IMPORT_MAX_SIZE)
			return import_exceeds(import, IMPORT_MAX_SIZE, "bytes when unpacked");
		ARRAY_RESIZE(contents->bytes, size + READ_SIZE);
		length = gzread(file, contents->bytes.items + size, READ_SIZE);
		contents->bytes.count = size + (uint32_t)MAX(length, 0);
	}
	int error;
	gzerror(file, &error);
	if (error == Z_ERRNO) {
		fail(import->why, errno, "cannot read %s", import->path);
		return suggest(import->why, "name a pprof or folded-stacks file");
	}
	if (error != Z_OK)
		return import_damaged(import, "gzip cannot unpack it");
	return contents->bytes.count || import_damaged(import, "it is empty");
}

/* zlib passes through a file that is not compressed. */
static bool read_file(struct import *import, bool alone, struct contents *contents)
{
	gzFile file = gzopen(import->path, "rbe");
	if (!file) {
		fail(import->why, errno, "cannot open %s", import->path);
		return alone && import->why->error == ENOENT
		               ? suggest_launch(import)
		               : suggest(import->why, "check its name and permissions; to run a "
		                                      "program with arguments, put -- before it");
	}
	bool read = read_to_end(import, file, contents);
	gzclose(file);
	return read;
}

static bool begins_with(struct bytes bytes, const char *magic)
{
	return bytes_start_with(bytes, magic, strlen(magic));
}

static bool is_text(struct bytes bytes)
{
	for (size_t i = 0; i < MIN(bytes.size, SNIFFED_SIZE); i++)
		if (bytes.start[i] < '\t')
			return false;
	return true;
}

static bool read_lone_file(struct import *import, struct bytes bytes)
{
	if (begins_with(bytes, ELFMAG) || begins_with(bytes, "#!")) {
		fail(import->why, 0, "%s is a program, not a profile", import->path);
		return suggest_launch(import);
	}
	if (begins_with(bytes, "gmon\1")) {
		fail(import->why, 0, "%s is a gmon file, which holds no names", import->path);
		return suggest(import->why, "name its program too: ptop PROGRAM %s", import->path);
	}
	if (begins_with(bytes, "PERFILE2")) {
		fail(import->why, 0, "%s is perf's own format, which ptop does not read",
		     import->path);
		return suggest(import->why, "convert it to folded stacks or pprof");
	}
	const struct format *named = format_for_path(import->path);
	bool folded = named == format_named("folded") ||
	              (named != format_named("pprof") && is_text(bytes));
	return folded ? folded_read(import, bytes) : pprof_read(import, bytes);
}

static bool read_files(struct import *import, char *const *files)
{
	if (files[1] && files[2]) {
		fail(import->why, 0, "cannot open more than one profile");
		return suggest(import->why, "give FILE, or PROGRAM GMON; to run a program with "
		                            "arguments, put -- before it");
	}
	struct contents contents = {0};
	bool read = read_file(import, !files[1], &contents);
	struct bytes bytes = {contents.bytes.items, contents.bytes.count};
	read = read &&
	       (files[1] ? gmon_read(import, bytes, files[0]) : read_lone_file(import, bytes));
	ARRAY_FREE(contents.bytes);
	return read;
}

bool profile_open(struct opened *opened, char *const *files, const char *sample_type,
                  char *const *debug_directories, struct failure *why)
{
	*opened = (struct opened){0};
	image_set_init(&opened->images, debug_directories);
	resolver_init(&opened->resolver, &opened->images);

	struct import import = {
	        .path = files[1] ? files[1] : files[0], .sample_type = sample_type, .why = why};
	import_init(&import, &opened->resolver);
	if (read_files(&import, files))
		opened->snapshot = import_finish(&import);
	import_deinit(&import);
	if (!opened->snapshot)
		profile_close(opened);
	return opened->snapshot;
}

void profile_close(struct opened *opened)
{
	snapshot_release(opened->snapshot);
	resolver_deinit(&opened->resolver);
	image_set_deinit(&opened->images);
	*opened = (struct opened){0};
}
