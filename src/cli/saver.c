#include "ptop/cli/saver.h"

#include "ptop/base/text.h"
#include "ptop/cli/messages.h"
#include "ptop/format/draft.h"
#include "ptop/format/format.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MAX_NAMES_TRIED 1000

void saver_request(struct saver *saver, const struct window *window, const char *path)
{
	const char *home = text_starts_with(path, "~/") ? getenv("HOME") : NULL;
	char *full = home ? string_format("%s%s", home, path + 1) : string_copy(path);
	struct save_job *job =
	        ARRAY_PUSH(saver->jobs, {snapshot_hold(window->snapshot), window->lens, full});
	job->lens.taming =
	        (struct taming){0}; /* a way of looking, which the file's reader can choose again */
}

bool saver_is_waiting(const struct saver *saver)
{
	return saver->jobs.count > 0;
}

static char *make_up_stem(const struct window *window)
{
	char name[TASK_NAME_SIZE + 1] = "profile", time_text[32];
	if (window->counts->threads.count && window->counts->threads.items->process_name[0])
		snprintf(name, sizeof name, "%s", window->counts->threads.items->process_name);
	for (char *at = name; *at; at++)
		if (!isascii(*at) || (!isalnum(*at) && !strchr("+-._", *at)))
			*at = '_';
	struct tm parts;
	strftime(time_text, sizeof time_text, "%Y%m%d-%H%M%S",
	         localtime_r(&(time_t){time(NULL)}, &parts));
	return string_format("ptop-%s-%s", name, time_text);
}

static bool is_taken(const char *stem)
{
	static const char *const suffixes[] = {".gmon", ".gmon.syms", ".pb.gz"};
	for (size_t i = 0; i < LENGTH(suffixes); i++) {
		AUTO_FREE char *path = string_format("%s%s", stem, suffixes[i]);
		if (access(path, F_OK) == 0)
			return true;
	}
	return false;
}

/* Returns what to tell the user, or NULL with the failure. */
static char *save_as(const struct report *report, const char *path, struct failure *why)
{
	const struct format *format = format_choose(NULL, path, why);
	if (format && draft_is_stream(path)) {
		fail(why, 0, "%s is not a file", path);
		suggest(why, "-o writes to pipes and devices");
	} else if (format && format_save(format, report, path, false, why)) {
		AUTO_FREE char *advice = format->advise ? format->advise(report, path) : NULL;
		return string_format("%s%s%s", path, advice ? ", which this reads: " : "",
		                     advice ? advice : "");
	} else if (!format) {
		suggest(why, "end it in .pb.gz, .svg, .gmon, .folded, .callgrind, .txt or .json");
	} else if (why->error == EEXIST) {
		suggest(why, "choose another name");
	}
	return NULL;
}

static char *save_both(const struct report *report, struct failure *why)
{
	AUTO_FREE char *first = make_up_stem(report->window);
	AUTO_FREE char *stem = string_copy(first);
	for (int number = 2; is_taken(stem) && number < MAX_NAMES_TRIED; number++) {
		free(stem);
		stem = string_format("%s-%d", first, number);
	}
	AUTO_FREE char *pprof_path = string_format("%s.pb.gz", stem);
	AUTO_FREE char *gmon_path = string_format("%s.gmon", stem);
	AUTO_FREE char *pprof = save_as(report, pprof_path, why);
	AUTO_FREE char *gmon = pprof ? save_as(report, gmon_path, why) : NULL;
	return gmon ? string_format("%s and %s", pprof, gmon) : NULL;
}

static void do_job(struct saver *saver, const struct save_job *job, const struct snapshot *latest,
                   struct navigator *navigator)
{
	struct snapshot *snapshot = job->snapshot->detailed
	                                    ? snapshot_hold(job->snapshot)
	                                    : snapshot_rename(job->snapshot, latest);
	struct window *window = window_create(snapshot, job->lens);
	struct report report = {window, saver->source_maps};
	struct failure why;
	AUTO_FREE char *saved =
	        *job->path ? save_as(&report, job->path, &why) : save_both(&report, &why);
	if (saved) {
		navigator_say(navigator, STYLE_GOOD, "Saved %s", saved);
		ARRAY_PUSH(saver->outcomes, string_format("saved %s", saved));
	} else {
		AUTO_FREE char *text = failure_text(&why);
		navigator_say(
		        navigator, STYLE_HOT,
		        "Not saved: %s. The profile is kept, and S saves it under another name.",
		        text);
		ARRAY_PUSH(saver->outcomes, string_format("not saved: %s", why.message));
	}
	window_destroy(window);
	snapshot_release(snapshot);
}

void saver_work(struct saver *saver, const struct snapshot *latest, struct navigator *navigator)
{
	uint32_t kept = 0;
	ARRAY_EACH (job, saver->jobs) {
		if (!job->snapshot->detailed && !latest->detailed) {
			navigator_say(navigator, STYLE_PLAIN,
			              "Saving, once the debug info has been read…");
			saver->jobs.items[kept++] = *job;
			continue;
		}
		do_job(saver, job, latest, navigator);
		snapshot_release(job->snapshot);
		free(job->path);
	}
	saver->jobs.count = kept;
}

void saver_report(const struct saver *saver, FILE *stream)
{
	ARRAY_EACH (outcome, saver->outcomes)
		print_clean(stream, "ptop: ", *outcome);
}

void saver_deinit(struct saver *saver)
{
	ARRAY_EACH (outcome, saver->outcomes)
		free(*outcome);
	ARRAY_FREE(saver->outcomes);
	ARRAY_FREE(saver->jobs);
}
