#include "ptop/symbol/source.h"

#include "ptop/base/clock.h"
#include "ptop/base/file.h"
#include "ptop/base/text.h"
#include "ptop/image/origin.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_SOURCE_SIZE (64 * MIB)
#define MAX_LINES 2000000
#define TAB_WIDTH 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static char *apply_maps(const char *path, char *const *maps)
{
	for (; maps && *maps; maps++) {
		const char *replacement = strchr(*maps, '=') + 1;
		size_t length = (size_t)(replacement - 1 - *maps);
		length -= length > 0 && (*maps)[length - 1] == '/';
		if (strncmp(path, *maps, length) == 0 &&
		    (path[length] == '/' || path[length] == '\0' || length == 0))
			return string_format("%s%s%s", replacement,
			                     path[length] == '/' || !path[length] ? "" : "/",
			                     path + length);
	}
	return NULL;
}

static int open_recorded(const char *path, const struct module *module, bool for_saved_file)
{
	int descriptor =
	        origin_open(module->origin, path, for_saved_file ? REACH_TARGET : REACH_ITS_ROOT);
	return descriptor >= 0 ? descriptor
	                       : origin_open(module->origin, path,
	                                     for_saved_file ? REACH_OUR_ROOT : REACH_OUR_OWN);
}

/* A relative path is tried from here, and then from the binary's folder and those above it. */
static int open_source(struct source *source, const char *path, const struct module *module,
                       struct source_search search)
{
	source->path = apply_maps(path, search.maps);
	if (source->path)
		return origin_open(module->origin, source->path,
		                   search.for_saved_file ? REACH_OUR_ROOT : REACH_OUR_OWN);

	source->path = string_copy(path);
	int descriptor = open_recorded(path, module, search.for_saved_file);
	AUTO_FREE char *folder = string_copy(module->path);
	for (char *slash; descriptor < 0 && *path != '/' && (slash = strrchr(folder, '/'));) {
		*slash = '\0';
		AUTO_FREE char *candidate = string_format("%s/%s", folder, path);
		descriptor = open_recorded(candidate, module, search.for_saved_file);
		if (descriptor >= 0) {
			free(source->path);
			source->path = string_copy(candidate);
		}
	}
	return descriptor;
}

static char *expand_line(char *text)
{
	ARRAY(char) line = {0};
	int column = 0;
	for (char *piece; (piece = strsep(&text, "\t"));) {
		AUTO_FREE char *clean = text_clean(piece);
		column += text_width(clean);
		int padding = text ? TAB_WIDTH - column % TAB_WIDTH : 0;
		for (const char *at = clean; *at; at++)
			ARRAY_PUSH(line, *at);
		for (int i = 0; i < padding; i++)
			ARRAY_PUSH(line, ' ');
		column += padding;
	}
	ARRAY_PUSH(line, '\0');
	return line.items;
}

static void split_lines(struct source *source, char *text, size_t size)
{
	char *end = text + size;
	for (char *nul = text; (nul = memchr(nul, '\0', (size_t)(end - nul)));)
		*nul = '\1'; /* shown as any other control character is */
	if (text_starts_with(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);

	while (text < end && source->lines.count < MAX_LINES) {
		char *line_end = text + strcspn(text, "\r\n");
		char *next = line_end + (text_starts_with(line_end, "\r\n") ? 2 : 1);
		*line_end = '\0';
		ARRAY_PUSH(source->lines, expand_line(text));
		text = next;
	}
}

void source_load(struct source *source, const char *path, const struct module *module,
                 struct source_search search)
{
	*source = (struct source){0};
	AUTO_CLOSE int descriptor = open_source(source, path, module, search);
	size_t size;
	AUTO_FREE char *text =
	        descriptor < 0 ? NULL : file_read_all(descriptor, MAX_SOURCE_SIZE, &size);
	struct stat status;
	if (!text || fstat(descriptor, &status) < 0) {
		source->error = errno;
		return;
	}
	source->newer =
	        module->modified_ns && ns_from_timespec(status.st_mtim) > module->modified_ns;
	split_lines(source, text, size);
}

void source_deinit(struct source *source)
{
	ARRAY_EACH (line, source->lines)
		free(*line);
	ARRAY_FREE(source->lines);
	free(source->path);
	source->path = NULL;
}

const char *source_line(const struct source *source, uint32_t line)
{
	return line - 1 < source->lines.count ? source->lines.items[line - 1] : "";
}
