/* The command line. One table gives the parser and --help. */
#pragma once

#include "ptop/base/failure.h"
#include "ptop/base/memory.h"
#include "ptop/sample/event.h"

#include <stdio.h>

/* Kept NULL-terminated. */
struct word_list {
	ARRAY(char *) words;
};

struct options {
	char *const *command; /* to launch, or NULL */
	char *const *files;   /* to open, NULL-terminated; or NULL */
	const char *processes;
	int thread;
	bool batch, wall, mouse, help, version;
	const char *baseline, *sample_type;
	double max_growth;
	int64_t duration_ns, after_ns, delay_ns, half_life_ns;
	int frequency_hz;
	struct event event;
	const char *backend, *format;
	struct word_list counted, timed;
	struct word_list outputs, source_maps, debug_directories;
};

struct option_entry {
	const char *name;
	char letter;
	const char *argument; /* NULL for a switch */
	const char *help;
	bool (*parse)(const struct option_entry *entry, char *text, void *field,
	              struct failure *why);
	size_t field;
	double low, high;
};

extern const struct option_entry option_table[];
extern const size_t option_count;

bool options_parse(struct options *options, int count, char **arguments, struct failure *why);
void options_deinit(struct options *options);
void options_print_help(FILE *stream);

static inline bool options_have_outputs(const struct options *options)
{
	return options->outputs.words.count > 0;
}

static inline uint32_t options_probe_count(const struct options *options)
{
	return options->counted.words.count + options->timed.words.count;
}
