/* Finds the blocks that hold a source line. */
#include "ptop/count/match.h"

#include "ptop/base/text.h"
#include "ptop/symbol/debug_search.h"

#include <string.h>

struct file_spans {
	struct match match;
	uint32_t next_line; /* the first after the wanted one that has code */
	ARRAY(struct line_span) spans;
};

struct line_search {
	const struct where *where;
	ARRAY(struct file_spans) files;
	const char *last_path; /* spans come in long runs of one file */
	uint32_t last_file;
};

static bool wants_file(const char *path, void *context)
{
	return where_fits_path(((struct line_search *)context)->where, path);
}

static uint32_t find_file(struct line_search *search, const char *path)
{
	if (!wants_file(path, search))
		return NONE;
	struct match match = {.file = (char *)path, .line = search->where->line};
	for (uint32_t i = 0; i < search->files.count; i++)
		if (match_is_same(&search->files.items[i].match, &match))
			return i;
	match.file = string_copy(path);
	match.fit = strcmp(path, search->where->file) == 0 ? FIT_WHOLLY : FIT_PARTLY;
	ARRAY_PUSH(search->files, {.match = match, .next_line = NONE});
	return search->files.count - 1;
}

static void take_span(const struct line_span *span, void *context)
{
	struct line_search *search = context;
	if (span->file != search->last_path)
		search->last_file = find_file(search, span->file);
	search->last_path = span->file;
	if (search->last_file >= search->files.count)
		return;

	struct file_spans *file = &search->files.items[search->last_file];
	if (span->line == search->where->line)
		ARRAY_PUSH(file->spans, *span);
	else if (span->line > search->where->line && span->is_statement)
		file->next_line = MIN(file->next_line, span->line);
}

/* An optimiser scatters a line's instructions, but marks where each of its statements begins. */
static void mark_span(struct flow *flow, bool *marked, const struct line_span *span, bool optimised)
{
	if (optimised && !span->is_statement)
		return;
	uint64_t end = optimised ? span->start + 1 : MAX(span->end, span->start + 1);
	for (uint32_t i = flow_block_at(flow, span->start);
	     i < flow->blocks.count && flow->blocks.items[i].start < end; i++) {
		struct block *block = &flow->blocks.items[i];
		if (!marked[i])
			block->probed = MAX(block->start, span->start);
		marked[i] = true;
	}
}

static void add_function(struct search *search, struct match *match, struct symbol symbol,
                         const struct line_span *spans, uint32_t count)
{
	struct flow flow;
	if (!flow_read(&flow, &search->reader, symbol)) {
		match_refuse(match, "its instructions cannot be followed; count its function");
		return;
	}

	bool optimised = debug_search_is_optimised(search->reader.info, symbol.elf_addr);
	AUTO_FREE bool *marked = allocate(flow.blocks.count, sizeof *marked);
	for (uint32_t i = 0; i < count; i++)
		mark_span(&flow, marked, &spans[i], optimised);
	if (!flow_weigh_line(&flow, marked))
		match->caveat =
		        "One pass may enter the line by more than one branch, so this may be "
		        "more than gcov would count.";
	if (optimised)
		match->caveat = "In optimised code this counts the line's machine code: unrolled, "
		                "merged and vectorised statements count otherwise than in gcov.";
	match_add_weighed_blocks(match, &flow);
	flow_deinit(&flow);
}

static void add_file(struct search *search, struct file_spans *file)
{
	struct match *match = ARRAY_PUSH(search->matches.list, file->match);
	ARRAY_SORT(file->spans, compare_leading_key);
	const struct line_span *spans = file->spans.items;
	for (uint32_t first = 0, end; first < file->spans.count; first = end) {
		struct symbol symbol = module_reader_symbol(&search->reader, spans[first].start);
		for (end = first + 1;
		     end < file->spans.count && spans[end].start < symbol.elf_addr + symbol.size;)
			end++;
		if (symbol.size)
			add_function(search, match, symbol, spans + first, end - first);
	}

	if (!match->sites.count && file->next_line != NONE)
		match_refuse(match, "it has no code of its own; the next line that has is %s:%u",
		             text_basename(match->file), file->next_line);
	else if (!match->sites.count)
		match_refuse(match, "it has no code, nor has any later line; give an earlier one");
	ARRAY_FREE(file->spans);
}

void search_lines(struct search *search)
{
	struct debug_info *info = module_reader_debug_info(&search->reader);
	struct line_search lines = {.where = search->where};
	if (info)
		debug_search_spans(info, wants_file, take_span, &lines, search->cancelled);
	ARRAY_EACH (file, lines.files)
		add_file(search, file);
	ARRAY_FREE(lines.files);
}
