#include "ptop/count/match.h"

#include "ptop/base/clock.h"
#include "ptop/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define DOWNLOAD_NS (30 * SECOND)

void match_add_weighed_blocks(struct match *match, const struct flow *flow)
{
	ARRAY_EACH (block, flow->blocks)
		if (block->weight)
			ARRAY_PUSH(match->sites,
			           {.elf_addr = block->probed, .weight = block->weight});
}

void match_refuse(struct match *match, const char *format, ...)
{
	char text[512];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	if (!match->refusal)
		match->refusal = string_copy(text);
}

/* One probe serves all that is to be counted at its address. */
static void merge_sites(struct match *match)
{
	ARRAY_SORT(match->sites, compare_leading_key);
	uint32_t kept = 0;
	ARRAY_EACH (site, match->sites) {
		struct site *last = kept ? &match->sites.items[kept - 1] : NULL;
		if (last && last->elf_addr == site->elf_addr)
			*last = (struct site){site->elf_addr, last->weight + site->weight,
			                      last->enters || site->enters,
			                      last->returns || site->returns};
		else
			match->sites.items[kept++] = *site;
	}
	match->sites.count = kept;
}

struct matches matches_find(const struct where *where, const struct image *image,
                            char *const *debug_directories, const atomic_bool *cancelled)
{
	struct search search = {.where = where, .cancelled = cancelled};
	module_reader_init(&search.reader, image, debug_directories);
	for (int64_t deadline_ns = now_ns() + DOWNLOAD_NS;
	     !module_reader_prepare(&search.reader) && !*cancelled && now_ns() < deadline_ns;)
		poll_until(NULL, 0, now_ns() + 10 * MILLISECOND);
	if (search.reader.elf && where->name)
		search_functions(&search);
	else if (search.reader.elf)
		search_lines(&search);

	ARRAY_EACH (match, search.matches.list) {
		merge_sites(match);
		if (search.reader.go.function_count && !match->caveat)
			match->caveat = "A goroutine that is preempted at a probe passes it twice.";
	}
	module_reader_deinit(&search.reader);
	return search.matches;
}

void matches_deinit(struct matches *matches)
{
	ARRAY_EACH (match, matches->list) {
		free(match->name);
		free(match->signature);
		free(match->file);
		free(match->refusal);
		ARRAY_FREE(match->sites);
	}
	ARRAY_FREE(matches->list);
}

/* One header is reached by many paths. */
static const char *without_climbing(const char *path)
{
	for (const char *at; (at = strstr(path, "../"));)
		path = at + strlen("../");
	return path;
}

static bool is_same_file(const char *left, const char *right)
{
	return text_ends_with(left, without_climbing(right)) ||
	       text_ends_with(right, without_climbing(left));
}

bool match_is_same(const struct match *left, const struct match *right)
{
	if (left->file && right->file)
		return left->line == right->line && is_same_file(left->file, right->file);
	return left->signature && right->signature &&
	       strcmp(left->signature, right->signature) == 0;
}

char *match_describe(const struct match *match, const struct image *image)
{
	if (!match->name)
		return string_format("%s:%u", match->file, match->line);
	return string_format("%s:%s", text_basename(match->file ? match->file : image->path),
	                     match->signature);
}
