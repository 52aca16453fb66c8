#include "ptop/cli/outputs.h"

#include "ptop/base/text.h"
#include "ptop/cli/messages.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool check_terminal(const struct format *format, int descriptor, struct failure *why)
{
	if (!format->binary || !isatty(descriptor))
		return true;
	fail(why, 0, "%s is binary, and would garble the terminal", format->name);
	return suggest(why, "give -o FILE");
}

bool outputs_check(const struct options *options, struct failure *why)
{
	if (options->format && !format_choose(options->format, "", why))
		return false;
	if (options->format && !options_have_outputs(options))
		return check_terminal(format_named(options->format),
		                      options->command ? STDERR_FILENO : STDOUT_FILENO, why);
	ARRAY_EACH (path, options->outputs.words) {
		const struct format *format = format_choose(options->format, *path, why);
		if (!format || !format_check_path(format, *path, why) ||
		    (strcmp(*path, "-") == 0 && !check_terminal(format, STDOUT_FILENO, why)))
			return false;
	}
	return true;
}

/* A run cannot be repeated, so what will not go where it was meant to goes somewhere else. */
static void rescue(const struct format *format, const struct report *report, const char *path,
                   FILE *messages)
{
	const char *const directories[] = {getenv("TMPDIR"), "/tmp", "/var/tmp"};
	for (size_t i = 0; i < LENGTH(directories); i++) {
		struct failure ignored;
		AUTO_FREE char *spare = directories[i]
		                                ? string_format("%s/ptop-%d-%s", directories[i],
		                                                getpid(), text_basename(path))
		                                : NULL;
		if (spare && format_save(format, report, spare, false, &ignored)) {
			print_clean(messages, "ptop: the profile is kept in ", spare);
			return;
		}
	}
}

bool outputs_write(const struct options *options, const struct report *report, FILE *messages)
{
	bool all_written = true;
	if (options_have_outputs(options) && report->window->sum.weight <= 0)
		print_clean(messages, "ptop: the profile is empty. ",
		            window_why_empty(report->window));

	ARRAY_EACH (path, options->outputs.words) {
		struct failure why;
		const struct format *format = format_choose(options->format, *path, &why);
		if (!format_save(format, report, *path, true, &why)) {
			print_failure(messages, &why);
			if (why.error != EPIPE)
				rescue(format, report, *path, messages);
			all_written = false;
		} else if (format->advise && strcmp(*path, "-") != 0) {
			AUTO_FREE char *advice = format->advise(report, *path);
			print_clean(messages, "ptop: read it with: ", advice);
		}
	}
	return all_written;
}

bool outputs_write_report(const struct options *options, const struct report *report, FILE *stream)
{
	struct failure why;
	bool written = format_named(options->format ? options->format : "text")
	                       ->write(stream, report, &why);
	if (written && (fflush(stream) != 0 || ferror(stream)) && errno != EPIPE)
		written = fail(&why, errno, "cannot write the report");
	if (!written)
		print_failure(stderr, &why);
	return written;
}
