/* Reads folded stacks. The format does not say what its numbers count, so they have a unit and
 * error bars only when --sample-type supplies that. */
#include "ptop/format/import.h"
#include "ptop/format/units.h"

#include <ctype.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define QUOTED_LENGTH 60

struct span {
	const char *start, *end;
};

struct folded {
	struct import *import;
	uint32_t module, line;
	double scale;
	bool counts_samples;
	uint32_t stacks, stacks_with_two_counts;
	struct pool spellings, chains; /* of a frame, and of a frame with those inlined in it */
	ARRAY(uint32_t) spelled, chained;
	ARRAY(struct frame) chain;
	ARRAY(uint64_t) stack;
};

static size_t span_length(struct span span)
{
	return (size_t)(span.end - span.start);
}

static struct span trim(struct span span)
{
	while (span.start < span.end && isspace((unsigned char)*span.start))
		span.start++;
	while (span.start < span.end && isspace((unsigned char)span.end[-1]))
		span.end--;
	return span;
}

/* Removes and returns what comes before the separator. */
static struct span take_until(struct span *rest, char separator)
{
	const char *found = memchr(rest->start, separator, span_length(*rest));
	struct span taken = {rest->start, found ? found : rest->end};
	rest->start = found ? found + 1 : rest->end;
	return trim(taken);
}

static bool starts_with(struct span span, const char *prefix)
{
	return span_length(span) >= strlen(prefix) &&
	       memcmp(span.start, prefix, strlen(prefix)) == 0;
}

static bool take_suffix(struct span *span, const char *suffix)
{
	size_t length = strlen(suffix);
	bool found = span_length(*span) > length && memcmp(span->end - length, suffix, length) == 0;
	span->end -= found ? length : 0;
	return found;
}

/* Removes the number that ends a line. */
static bool take_count(struct span *line, double *count)
{
	char digits[32] = "", *end;
	struct span word = {line->end, line->end};
	while (word.start > line->start && !isblank((unsigned char)word.start[-1]))
		word.start--;
	if (word.start == line->start || span_length(word) >= sizeof digits ||
	    !isdigit((unsigned char)*word.start))
		return false;
	memcpy(digits, word.start, span_length(word));
	*count = strtod(digits, &end);
	*line = trim((struct span){line->start, word.start});
	return !*end && !strpbrk(digits, "xX");
}

static uint32_t add_function(struct folded *folded, struct span name)
{
	bool inlined = take_suffix(&name, "_[i]");
	uint32_t module = take_suffix(&name, "_[k]") ? MODULE_KERNEL : folded->module;
	const char *text = name.start == name.end
	                           ? marker_name(MARKER_UNKNOWN)
	                           : import_raw_text(folded->import, name.start, span_length(name));
	if (import_marker_named(text) != MARKER_COUNT)
		module = MODULE_MARKERS;
	return import_named_function(folded->import, text, module, inlined);
}

static uint32_t find_function(struct folded *folded, struct span name)
{
	uint32_t index = pool_number(pool_bytes(&folded->spellings, name.start, span_length(name)));
	if (index == folded->spelled.count)
		ARRAY_PUSH(folded->spelled, add_function(folded, name));
	return folded->spelled.items[index];
}

static uint32_t add_location(struct folded *folded)
{
	const struct function *host =
	        &folded->import->catalog->functions.items[folded->chain.items->function];
	struct location location = {
	        .module = host->module,
	        .elf_addr = host->module == MODULE_MARKERS ? import_marker_named(host->name) : 0};
	return import_location(folded->import, location, folded->chain.items, folded->chain.count);
}

static void end_chain(struct folded *folded)
{
	uint32_t index = pool_number(pool_bytes(&folded->chains, folded->chain.items,
	                                        folded->chain.count * sizeof(struct frame)));
	if (index == folded->chained.count)
		ARRAY_PUSH(folded->chained, add_location(folded));
	ARRAY_PUSH(folded->stack, folded->chained.items[index]);
	folded->chain.count = 0;
}

static bool read_stack(struct folded *folded, struct span frames, uint32_t *node)
{
	struct import *import = folded->import;
	folded->stack.count = 0;
	do {
		uint32_t function = find_function(folded, take_until(&frames, ';'));
		if (folded->chain.count && !import->catalog->functions.items[function].inlined)
			end_chain(folded);
		ARRAY_PUSH(folded->chain, {function, NONE, 0});
		if (folded->chain.count > IMPORT_MAX_INLINE_DEPTH)
			return import_exceeds(import, IMPORT_MAX_INLINE_DEPTH,
			                      "calls inlined at one address");
		if (folded->stack.count == IMPORT_MAX_DEPTH)
			return import_exceeds(import, IMPORT_MAX_DEPTH, "frames in one stack");
		if (folded->spelled.count > IMPORT_MAX_RECORDS)
			return import_exceeds(import, IMPORT_MAX_RECORDS, "names");
	} while (frames.start < frames.end);
	end_chain(folded);

	uint64_t *stack = folded->stack.items;
	for (uint32_t root = 0, leaf = folded->stack.count - 1; root < leaf; root++, leaf--) {
		uint64_t location = stack[root];
		stack[root] = stack[leaf];
		stack[leaf] = location;
	}
	return import_stack(import, stack, folded->stack.count, 0, node);
}

static bool refuse_line(struct folded *folded, struct span line)
{
	size_t length = MIN(span_length(line), QUOTED_LENGTH);
	fail(folded->import->why, 0, "cannot open %s: line %u does not end in a count: \"%s%.*s\"",
	     folded->import->path, folded->line, length < span_length(line) ? "..." : "",
	     (int)length, line.end - length);
	return suggest(folded->import->why,
	               "ptop opens pprof, and folded stacks such as \"main;parse;read 120\"");
}

static bool read_line(struct folded *folded, struct span line)
{
	struct span frames = line;
	double count, other;
	if (line.start == line.end || starts_with(line, "# "))
		return true;
	if (!take_count(&frames, &count))
		return *line.start == '#' || refuse_line(folded, line);
	folded->stacks++;
	folded->stacks_with_two_counts +=
	        take_count(&(struct span){frames.start, frames.end}, &other);

	struct entry place = {0};
	struct cost cost = {count * folded->scale, folded->counts_samples ? count : 0};
	uint64_t samples = folded->counts_samples ? (uint64_t)MIN(count, UINT32_MAX) : 0;
	return read_stack(folded, frames, &place.node) &&
	       import_entry(folded->import, place, 0, cost, samples);
}

static bool read_lines(struct folded *folded, struct span rest)
{
	struct import *import = folded->import;
	if (memchr(rest.start, '\0', span_length(rest))) {
		fail(import->why, 0, "cannot open %s: it holds NUL bytes, so it is not UTF-8 text",
		     import->path);
		return suggest(import->why, "if it is UTF-16, save it again as UTF-8");
	}
	if (starts_with(rest, BYTE_ORDER_MARK))
		rest.start += strlen(BYTE_ORDER_MARK);
	for (folded->line = 1; rest.start < rest.end; folded->line++) {
		struct span line = take_until(&rest, '\n');
		if (memchr(line.start, '\r', span_length(line))) {
			fail(import->why, 0,
			     "cannot open %s: line %u has a carriage return within it",
			     import->path, folded->line);
			return suggest(import->why, "end its lines with LF or CRLF");
		}
		if (!read_line(folded, line))
			return false;
	}
	if (folded->stacks < 2 || folded->stacks_with_two_counts < folded->stacks)
		return true;
	fail(import->why, 0, "cannot open %s: every line has two counts, as in a comparison",
	     import->path);
	return suggest(import->why, "open the newer profile, with --baseline OLDER");
}

bool folded_read(struct import *import, struct bytes bytes)
{
	struct run_info *run = &import->snapshot->run;
	const char *unit = import->sample_type ? import->sample_type : "counts";
	struct folded folded = {.import = import,
	                        .module = import_module(import, "", MODULE_KIND_NONE),
	                        .scale = MAX(unit_ns(unit), 1),
	                        .counts_samples = strcmp(unit, "samples") == 0};
	strcpy(run->backend, "folded");
	if (unit_ns(unit) == 0)
		text_copy(run->unit, sizeof run->unit, unit);
	import_thread(import, &(struct thread_label){0});

	const char *text = (const char *)bytes.start;
	bool read = read_lines(&folded, (struct span){text, text + bytes.size});
	pool_deinit(&folded.spellings);
	pool_deinit(&folded.chains);
	ARRAY_FREE(folded.spelled);
	ARRAY_FREE(folded.chained);
	ARRAY_FREE(folded.chain);
	ARRAY_FREE(folded.stack);
	return read;
}
