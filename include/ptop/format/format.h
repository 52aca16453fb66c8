/* The formats that ptop writes, and how a file is put in place: whole, or not at all. */
#pragma once

#include "ptop/base/failure.h"
#include "ptop/profile/window.h"

#include <stdio.h>

struct report {
	const struct window *window;
	char *const *source_maps;
};

typedef bool format_writer(FILE *stream, const struct report *report, struct failure *why);

struct format {
	const char *name;
	const char *patterns[3]; /* of file names, for fnmatch */
	format_writer *write;
	bool binary;
	const char *companion_suffix; /* of a second file that goes beside the first, or NULL */
	format_writer *write_companion;
	char *(*advise)(const struct report *report,
	                const char *path); /* how to read it; may be NULL */
};

const struct format *format_named(const char *name);    /* or NULL */
const struct format *format_for_path(const char *path); /* or NULL */
/* By name when one is given, else by the file's name. */
const struct format *format_choose(const char *name, const char *path, struct failure *why);

/* Finds out, before a run, whether its result could be written. "-" is standard output. */
bool format_check_path(const struct format *format, const char *path, struct failure *why);
bool format_save(const struct format *format, const struct report *report, const char *path,
                 bool overwrite, struct failure *why);

format_writer text_write, json_write, folded_write, gmon_write, gmon_write_symbols, pprof_write,
        callgrind_write, svg_write;
char *gmon_advise(const struct report *report, const char *path);
