/* Finds where a function is entered: at its symbols, and at each place that it was inlined. */
#include "ptop/count/match.h"

#include "ptop/base/interner.h"
#include "ptop/base/text.h"
#include "ptop/count/entries.h"
#include "ptop/symbol/debug_search.h"
#include "ptop/symbol/demangle.h"

#include <string.h>

#define MOST_MATCHES 200

struct function_search {
	struct search *search;
	const char *identifier;
	struct interner bodies; /* addresses, since a body may have several names */
	struct copies copies;
};

static struct match *find_match(struct search *search, struct match wanted)
{
	ARRAY_EACH (match, search->matches.list) {
		if (!match_is_same(match, &wanted))
			continue;
		if (strcmp(match->name, wanted.name) != 0) { /* instances of one template */
			free(match->name);
			match->name = string_copy(search->where->name);
		}
		match->fit = MAX(match->fit, wanted.fit);
		return match;
	}
	if (search->matches.list.count >= MOST_MATCHES && wanted.fit != FIT_WHOLLY)
		return NULL;
	wanted.name = string_copy(wanted.name);
	wanted.signature = string_copy(wanted.signature);
	wanted.file = wanted.file ? string_copy(wanted.file) : NULL;
	return ARRAY_PUSH(search->matches.list, wanted);
}

static struct source_position find_declaration(struct module_reader *reader, uint64_t elf_addr)
{
	struct debug_frame frames[MAX_INLINE_DEPTH];
	unsigned count = module_reader_frames(reader, elf_addr, frames);
	return count ? frames[count - 1].declared : (struct source_position){0};
}

/* The copies of a static function have no parameters in their names, but its body has. */
static struct match *match_declared(struct search *search, struct source_position declared)
{
	ARRAY_EACH (match, search->matches.list)
		if (match_is_same(match, &(struct match){.file = (char *)declared.file,
		                                         .line = declared.line}))
			return match;
	return NULL;
}

/* The match that code with this symbol belongs to, or NULL when it is not wanted. A copy's
 * declaration is given; a body's is looked up. */
static struct match *match_symbol(struct search *search, const char *symbol, uint64_t elf_addr,
                                  const struct source_position *declared)
{
	const struct where *where = search->where;
	struct demangled demangled =
	        demangle(symbol, module_reader_languages(&search->reader, elf_addr));
	AUTO_FREE char *name = demangled.name;
	AUTO_FREE char *signature = demangled.signature;
	enum fit fit = strcmp(symbol, where->name) == 0 ? FIT_WHOLLY
	                                                : where_fits_name(where, name, signature);
	if (!fit)
		return declared && strchr(where->name, '(') ? match_declared(search, *declared)
		                                            : NULL;

	struct source_position at =
	        declared ? *declared : find_declaration(&search->reader, elf_addr);
	if ((where->line && where->line != at.line) ||
	    (!where_fits_path(where, at.file) &&
	     !where_fits_path(where, search->reader.image->path)))
		return NULL;
	return find_match(search, (struct match){.fit = fit,
	                                         .name = name,
	                                         .signature = signature,
	                                         .file = (char *)at.file,
	                                         .line = at.line});
}

static void take_symbol(struct function_search *functions, struct symbol symbol)
{
	struct search *search = functions->search;
	/* A deleting destructor calls the plain one, whose name it shares. */
	if (!strstr(symbol.name, functions->identifier) || text_ends_with(symbol.name, "D0Ev") ||
	    interner_find(&functions->bodies, symbol.elf_addr) != NONE)
		return;

	struct match *match = match_symbol(search, symbol.name, symbol.elf_addr, NULL);
	if (match) {
		interner_add(&functions->bodies, symbol.elf_addr);
		entries_add_body(search, match, symbol);
	}
}

static void take_symbols(struct function_search *functions)
{
	struct module_reader *reader = &functions->search->reader;
	struct go_function go = {.elf_addr = reader->go.text_elf_addr};
	while (go_table_find(&reader->go, go.elf_addr + go.size, &go) && go.size)
		take_symbol(functions, module_reader_symbol(reader, go.elf_addr));

	module_reader_symbol(reader, 0); /* a miss brings in the PLT and the unwind ranges */
	for (uint32_t i = 0; i < reader->table.symbols.count; i++)
		take_symbol(functions, reader->table.symbols.items[i]);
}

/* Stripped code goes by MODULE+0xADDRESS. */
static void take_unnamed(struct search *search)
{
	const char *name = search->where->name;
	AUTO_FREE char *start = string_format("%s+0x", text_basename(search->reader.image->path));
	uint64_t elf_addr =
	        text_starts_with(name, start) ? strtoull(name + strlen(start), NULL, 16) : 0;
	struct symbol symbol = module_reader_symbol(&search->reader, elf_addr);
	struct match *match = elf_addr && symbol.elf_addr == elf_addr
	                              ? match_symbol(search, name, elf_addr, NULL)
	                              : NULL;
	symbol.name = name;
	if (match)
		entries_add_body(search, match, symbol);
}

static void take_copy(const struct inlined_copy *copy, void *context)
{
	struct function_search *functions = context;
	struct search *search = functions->search;
	struct match *match = match_symbol(search, copy->function.symbol, copy->entry_elf_addr,
	                                   &copy->function.declared);
	if (!match)
		return;
	struct copy *kept =
	        ARRAY_PUSH(functions->copies.list,
	                   {module_reader_symbol(&search->reader, copy->code.ranges.items->start),
	                    (uint32_t)(match - search->matches.list.items), *copy});
	ARRAY_COPY(kept->inlined.code.ranges, copy->code.ranges);
}

void search_functions(struct search *search)
{
	AUTO_FREE char *identifier = where_identifier(search->where);
	struct function_search functions = {.search = search, .identifier = identifier};
	take_symbols(&functions);
	take_unnamed(search);
	interner_deinit(&functions.bodies);

	/* Go's debug info gives whole names, not their last words. */
	struct debug_info *info = module_reader_debug_info(&search->reader);
	if (info)
		debug_search_copies(info, search->reader.go.function_count ? "" : identifier,
		                    take_copy, &functions, search->cancelled);
	entries_add_copies(search, &functions.copies);

	ARRAY_EACH (match, search->matches.list) {
		if (!match->sites.count)
			match_refuse(match,
			             "only pieces of it are left, with no entry; count a line");
		if (!info && !match->caveat)
			match->caveat =
			        "Its module has no debug info, so any inlined copies are missed.";
	}
}
