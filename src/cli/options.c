#include "ptop/cli/options.h"

#include "ptop/base/clock.h"
#include "ptop/profile/reading.h"

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#define YEAR (365 * 24 * 3600.0)
#define FIRST_LONG_CODE 256

static bool parse_switch(const struct option_entry *entry, char *text, void *field,
                         struct failure *why)
{
	(void)entry, (void)text, (void)why;
	return *(bool *)field = true;
}

static bool parse_text(const struct option_entry *entry, char *text, void *field,
                       struct failure *why)
{
	*(const char **)field = text;
	return *text ||
	       fail(why, 0, "--%s needs %s, not an empty word", entry->name, entry->argument);
}

static bool parse_number(const struct option_entry *entry, const char *text, bool whole,
                         double *value, struct failure *why)
{
	char *end;
	*value = strtod(text, &end);
	if (end > text && !*end && *value >= entry->low && *value <= entry->high &&
	    (!whole || *value == floor(*value)))
		return true;
	fail(why, 0, "--%s cannot be '%s'", entry->name, text);
	return suggest(why, "give %s as a %snumber from %.10g to %.10g", entry->argument,
	               whole ? "whole " : "", entry->low, entry->high);
}

static bool parse_seconds(const struct option_entry *entry, char *text, void *field,
                          struct failure *why)
{
	double seconds;
	if (!parse_number(entry, text, false, &seconds, why))
		return false;
	*(int64_t *)field = llround(seconds * (double)SECOND);
	return true;
}

static bool parse_real(const struct option_entry *entry, char *text, void *field,
                       struct failure *why)
{
	return parse_number(entry, text, false, field, why);
}

static bool parse_integer(const struct option_entry *entry, char *text, void *field,
                          struct failure *why)
{
	double value;
	if (!parse_number(entry, text, true, &value, why))
		return false;
	*(int *)field = (int)value;
	return true;
}

static bool parse_choice(const struct option_entry *entry, char *text, void *field,
                         struct failure *why)
{
	AUTO_FREE char *choices = string_format("|%s|", entry->argument);
	AUTO_FREE char *chosen = string_format("|%s|", text);
	*(const char **)field = text;
	if (!strchr(text, '|') && strstr(choices, chosen))
		return true;
	fail(why, 0, "--%s cannot be '%s'", entry->name, text);
	return suggest(why, "give one of %s", entry->argument);
}

static bool parse_event(const struct option_entry *entry, char *text, void *field,
                        struct failure *why)
{
	(void)entry;
	return event_parse(field, text, why);
}

static bool parse_word(const struct option_entry *entry, char *text, void *field,
                       struct failure *why)
{
	struct word_list *list = field;
	ARRAY_PUSH(list->words, text);
	ARRAY_PUSH(list->words, NULL);
	list->words.count--;
	const char *ignored;
	return parse_text(entry, text, &ignored, why);
}

static bool parse_mapping(const struct option_entry *entry, char *text, void *field,
                          struct failure *why)
{
	if (strchr(text, '='))
		return parse_word(entry, text, field, why);
	fail(why, 0, "--%s cannot be '%s'", entry->name, text);
	return suggest(why, "give OLD=NEW, such as /build/src=$HOME/src");
}

static bool parse_directory(const struct option_entry *entry, char *text, void *field,
                            struct failure *why)
{
	struct stat status;
	int error = stat(text, &status) < 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
	if (!error)
		return parse_word(entry, text, field, why);
	fail(why, error, "--%s %s", entry->name, text);
	return suggest(why, "name the directory that holds the debug files");
}

#define FIELD(name) offsetof(struct options, name)

/* clang-format off */
const struct option_entry option_table[] = {
	{"pid", 'p', "PID[,PID...]|NAME", "attach to running processes", parse_text, FIELD(processes), 0, 0},
	{"tid", 't', "TID", "attach to one thread", parse_integer, FIELD(thread), 1, INT32_MAX},
	{"batch", 'b', NULL, "no screen: report on the whole run", parse_switch, FIELD(batch), 0, 0},
	{"output", 'o', "FILE", "write the profile at the end; repeatable", parse_word, FIELD(outputs), 0, 0},
	{"format", 0, "NAME", "the format for -o, whatever the file's name", parse_text, FIELD(format), 0, 0},
	{"duration", 0, "SECONDS", "stop sampling after this long", parse_seconds, FIELD(duration_ns), 0.001, YEAR},
	{"after", 0, "SECONDS", "start sampling after this long", parse_seconds, FIELD(after_ns), 0, YEAR},
	{"frequency", 'F', "HZ", "samples a second for each running thread", parse_integer, FIELD(frequency_hz), 1, 50000},
	{"delay", 'd', "SECONDS", "time between refreshes (1)", parse_seconds, FIELD(delay_ns), 0.05, 3600},
	{"half-life", 0, "SECONDS", "decay of the live window; 0 for none (5)", parse_seconds, FIELD(half_life_ns), 0, YEAR},
	{"backend", 0, "auto|perf|timer|ptrace", "how to sample (auto)", parse_choice, FIELD(backend), 0, 0},
	{"wall", 0, NULL, "wall time, waiting included", parse_switch, FIELD(wall), 0, 0},
	{"event", 'e', "NAME", "sample an event, such as page-faults", parse_event, FIELD(event), 0, 0},
	{"count", 0, "WHERE", "count hits of a function or FILE:LINE; repeatable", parse_word, FIELD(counted), 0, 0},
	{"time", 0, "FUNCTION", "time each call of a function; repeatable", parse_word, FIELD(timed), 0, 0},
	{"baseline", 0, "FILE", "compare with a saved profile", parse_text, FIELD(baseline), 0, 0},
	{"max-growth", 0, "POINTS", "fail if a share grows more than this", parse_real, FIELD(max_growth), 0.001, 100},
	{"sample-type", 0, "NAME", "which value of a pprof file to show", parse_text, FIELD(sample_type), 0, 0},
	{"mouse", 0, NULL, "scroll and select with the mouse", parse_switch, FIELD(mouse), 0, 0},
	{"source-map", 0, "OLD=NEW", "find sources under NEW; repeatable", parse_mapping, FIELD(source_maps), 0, 0},
	{"debug-dir", 0, "DIR", "look there for debug files; repeatable", parse_directory, FIELD(debug_directories), 0, 0},
	{"help", 'h', NULL, "show this help", parse_switch, FIELD(help), 0, 0},
	{"version", 'V', NULL, "show the version", parse_switch, FIELD(version), 0, 0},
};
/* clang-format on */

const size_t option_count = LENGTH(option_table);

static int option_code(size_t index)
{
	return option_table[index].letter ? option_table[index].letter
	                                  : FIRST_LONG_CODE + (int)index;
}

static const struct option_entry *find_entry(int code)
{
	for (size_t i = 0; i < option_count; i++)
		if (option_code(i) == code)
			return &option_table[i];
	return NULL;
}

static bool refuse_option(int code, const char *word, struct failure *why)
{
	const struct option_entry *entry = find_entry(optopt);
	if (code == ':' && entry)
		fail(why, 0, "--%s needs %s", entry->name, entry->argument);
	else if (optopt && !entry)
		fail(why, 0, "there is no option -%c", optopt);
	else
		fail(why, 0, "cannot use the option %s", word);
	return suggest(why, "see ptop --help; a program's own options go after --");
}

static bool parse_flags(struct options *options, int count, char **arguments, struct failure *why)
{
	struct option long_options[LENGTH(option_table) + 1] = {0};
	char letters[2 * LENGTH(option_table) + 2] = ":", *end = letters + 1;
	for (size_t i = 0; i < option_count; i++) {
		const struct option_entry *entry = &option_table[i];
		long_options[i] = (struct option){entry->name,
		                                  entry->argument ? required_argument : no_argument,
		                                  NULL, option_code(i)};
		if (entry->letter)
			end = stpcpy(end,
			             (char[]){entry->letter, entry->argument ? ':' : '\0', '\0'});
	}

	optind = 0;
	for (int code; (code = getopt_long(count, arguments, letters, long_options, NULL)) != -1;) {
		const struct option_entry *entry = find_entry(code);
		if (!entry)
			return refuse_option(code, arguments[optind - 1], why);
		if (!entry->parse(entry, optarg, (char *)options + entry->field, why))
			return false;
	}
	return true;
}

static bool check_event(const struct options *options, struct failure *why)
{
	const char *name = options->event.name;
	if (event_is_time(&options->event))
		return true;
	if (options->files) {
		fail(why, 0, "a saved profile cannot be sampled again for %s", name);
		return suggest(why, "leave out -e; --sample-type picks among a file's values");
	}
	if (options->wall) {
		fail(why, 0, "a profile counts either %s or wall time", name);
		return suggest(why, "give only one of -e and --wall");
	}
	if (strcmp(options->backend, "auto") == 0 || strcmp(options->backend, "perf") == 0)
		return true;
	fail(why, 0, "the %s backend samples only time, not %s", options->backend, name);
	return suggest(why, "leave out --backend or -e");
}

static bool check_probes(const struct options *options, struct failure *why)
{
	uint32_t count = options_probe_count(options);
	if (count && options->files) {
		fail(why, 0, "only a running program can be counted or timed");
		return suggest(why,
		               "leave out --count and --time; a saved profile shows those it has");
	}
	if (count <= MAX_READINGS)
		return true;
	fail(why, 0, "there are %u things to count and time", count);
	return suggest(why, "give at most %d", MAX_READINGS);
}

bool options_parse(struct options *options, int count, char **arguments, struct failure *why)
{
	*options =
	        (struct options){.delay_ns = SECOND, .half_life_ns = 5 * SECOND, .backend = "auto"};
	int own = 1;
	while (own < count && strcmp(arguments[own], "--") != 0)
		own++;
	options->command = own < count ? arguments + own + 1 : NULL;
	arguments[own] = NULL;
	if (!parse_flags(options, own, arguments, why))
		return false;
	options->files = optind < own ? arguments + optind : NULL;

	if (options->command && !options->command[0]) {
		fail(why, 0, "no command follows --");
		return suggest(why, "write ptop -- COMMAND [ARG...]");
	}
	if (!!options->command + !!options->files + !!options->processes + !!options->thread > 1) {
		fail(why, 0, "more than one thing to profile");
		return suggest(why, "give only one of -p, -t, a saved file and -- COMMAND");
	}
	if (options->max_growth > 0 && !options->baseline) {
		fail(why, 0, "--max-growth has nothing to compare with");
		return suggest(why, "add --baseline FILE");
	}
	options->batch |= options->max_growth > 0;
	return check_event(options, why) && check_probes(options, why);
}

void options_deinit(struct options *options)
{
	ARRAY_FREE(options->counted.words);
	ARRAY_FREE(options->timed.words);
	ARRAY_FREE(options->outputs.words);
	ARRAY_FREE(options->source_maps.words);
	ARRAY_FREE(options->debug_directories.words);
}

void options_print_help(FILE *stream)
{
	fputs("Usage: ptop [OPTION...] -p PID          attach to a process\n"
	      "       ptop [OPTION...] -- COMMAND...   start a program\n"
	      "       ptop [OPTION...] FILE            open a saved profile\n"
	      "       ptop [OPTION...] PROGRAM GMON    open a gmon file\n"
	      "       ptop [OPTION...]                 pick a process from a list\n\n"
	      "Shows where a program spends its time, from function to inlined call to line.\n\n",
	      stream);
	for (const struct option_entry *entry = option_table; entry < option_table + option_count;
	     entry++) {
		AUTO_FREE char *usage = string_format(
		        "%s --%s %s",
		        entry->letter ? (char[]){'-', entry->letter, ',', '\0'} : "   ",
		        entry->name, entry->argument ? entry->argument : "");
		fprintf(stream, " %-*s %s\n", 36, usage, entry->help);
	}
	fputs("\nPress ? on the screen for its keys, and see ptop(1) for the rest.\n", stream);
}
