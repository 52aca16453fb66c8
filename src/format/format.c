#include "ptop/format/format.h"

#include "ptop/base/text.h"
#include "ptop/format/draft.h"

#include <fnmatch.h>
#include <string.h>

static const struct format formats[] = {
        {.name = "text", .patterns = {"*.txt", "-"}, .write = text_write},
        {.name = "json", .patterns = {"*.json"}, .write = json_write},
        {.name = "pprof", .patterns = {"*.pb.gz", "*.pprof"}, .write = pprof_write, .binary = true},
        {.name = "svg", .patterns = {"*.svg"}, .write = svg_write},
        {.name = "folded", .patterns = {"*.folded"}, .write = folded_write},
        {.name = "gmon",
         .patterns = {"gmon.out", "*.gmon"},
         .write = gmon_write,
         .binary = true,
         .companion_suffix = ".syms",
         .write_companion = gmon_write_symbols,
         .advise = gmon_advise},
        {.name = "callgrind",
         .patterns = {"callgrind.out*", "*.callgrind"},
         .write = callgrind_write},
};

const struct format *format_named(const char *name)
{
	for (size_t i = 0; i < LENGTH(formats); i++)
		if (strcmp(formats[i].name, name) == 0)
			return &formats[i];
	return NULL;
}

const struct format *format_for_path(const char *path)
{
	for (size_t i = 0; i < LENGTH(formats); i++)
		for (const char *const *pattern = formats[i].patterns; *pattern; pattern++)
			if (fnmatch(*pattern, text_basename(path), 0) == 0)
				return &formats[i];
	return NULL;
}

const struct format *format_choose(const char *name, const char *path, struct failure *why)
{
	const struct format *format = name ? format_named(name) : format_for_path(path);
	if (format)
		return format;

	char choices[256] = "";
	for (size_t i = 0; i < LENGTH(formats); i++)
		text_append(choices, sizeof choices, "%s%s", i ? ", " : "",
		            name ? formats[i].name : formats[i].patterns[0]);
	if (name)
		fail(why, 0, "there is no format named %s", name);
	else
		fail(why, 0, "cannot tell the format from the name %s", path);
	suggest(why, "use one of %s%s", choices, name ? "" : ", or give --format");
	return NULL;
}

bool format_check_path(const struct format *format, const char *path, struct failure *why)
{
	AUTO_FREE char *companion = format->companion_suffix
	                                    ? string_format("%s%s", path, format->companion_suffix)
	                                    : NULL;
	return draft_check(path, why) &&
	       (!companion || draft_is_stream(path) || draft_check(companion, why));
}

static bool write_draft(struct draft *draft, format_writer *write, const struct report *report,
                        const char *path, struct failure *why)
{
	return draft_open(draft, path, why) && write(draft->stream, report, why) &&
	       draft_finish(draft, why);
}

bool format_save(const struct format *format, const struct report *report, const char *path,
                 bool overwrite, struct failure *why)
{
	AUTO_DRAFT struct draft first = {0};
	AUTO_DRAFT struct draft second = {0};
	if (!write_draft(&first, format->write, report, path, why))
		return false;
	if (format->write_companion && !draft_is_stream(path)) {
		AUTO_FREE char *companion = string_format("%s%s", path, format->companion_suffix);
		if (!write_draft(&second, format->write_companion, report, companion, why))
			return false;
	}
	return draft_publish(&first, overwrite, why) && draft_publish(&second, overwrite, why);
}
