#include "ptop/count/entries.h"

#include "ptop/base/text.h"
#include "ptop/symbol/demangle.h"

#include <string.h>

#define MOST_COPIES_STUDIED 256 /* each costs a reading of its unit's line table */

static bool is_chosen_at_run_time(Elf *elf, uint64_t elf_addr)
{
	static const char *const tables[] = {".dynsym", ".symtab"};
	for (size_t table = 0; table < LENGTH(tables); table++) {
		Elf_Data *data = elf_getdata(elf_file_section(elf, tables[table]), NULL);
		GElf_Sym symbol;
		for (int i = 0; gelf_getsym(data, i, &symbol); i++)
			if (symbol.st_value == elf_addr &&
			    GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
				return true;
	}
	return false;
}

static char *signature_of(const char *symbol)
{
	struct demangled demangled = demangle(symbol, 0);
	free(demangled.name);
	return demangled.signature;
}

/* Libraries give their functions further names, but those hold the public one. */
static bool is_folded(const struct symbol_table *table, struct symbol symbol)
{
	const struct symbol *aliases;
	uint32_t count;
	symbol_table_aliases(table, &symbol, &aliases, &count);
	AUTO_DEMANGLED struct demangled own = demangle(symbol.name, 0);
	bool folded = false;
	for (uint32_t i = 0; i < count; i++) {
		AUTO_DEMANGLED struct demangled alias = demangle(aliases[i].name, 0);
		folded |= !strstr(alias.name, own.name) && !strstr(own.name, alias.name);
	}
	return folded;
}

/* Counts the arrivals at an address, less the turns of a loop that starts there and lies within
 * `code`, which is NULL for the whole function. False when those cannot be told apart. */
static bool weigh_entry(struct match *match, struct flow *flow, uint64_t elf_addr,
                        const struct code_ranges *code)
{
	uint32_t entry = flow_block_at(flow, elf_addr);
	if (entry == NONE || flow->blocks.items[entry].start != elf_addr) {
		ARRAY_PUSH(match->sites, {.elf_addr = elf_addr, .weight = 1});
		return true;
	}

	bool is_exact = true;
	flow->blocks.items[entry].weight++;
	for (uint32_t i = entry; i < flow->blocks.count; i++) {
		const struct block *block = &flow->blocks.items[i];
		if (block->next[1] == entry &&
		    (!code ||
		     (block->next[0] != NONE && code_ranges_find(code, block->last) != NONE)))
			is_exact &= flow_subtract_edge(flow, i, entry);
	}
	return is_exact;
}

static void time_body(struct search *search, struct match *match, const struct flow *flow,
                      bool is_entered)
{
	if (search->reader.go.function_count)
		match_refuse(match,
		             "goroutines move between stacks and threads, so a return cannot "
		             "be matched with its call; count it instead");
	else if (!flow->blocks.count)
		match_refuse(match, "its returns cannot be found; count it instead");
	else if (is_entered && flow->blocks.items->entrances > 1)
		match_refuse(match, "a loop starts at its first instruction; count it instead");

	ARRAY_EACH (block, flow->blocks) {
		if (is_entered && block == flow->blocks.items)
			ARRAY_PUSH(match->sites, {block->start, 1, .enters = true});
		if (block->returns)
			ARRAY_PUSH(match->sites, {block->last, 0, .returns = true});
	}
}

/* A constructor or destructor comes in variants, whose symbols differ in one digit. One that calls
 * a later one leaves the counting to it. */
static bool calls_later_variant(struct module_reader *reader, const struct flow *flow,
                                struct symbol symbol)
{
	bool calls = false;
	ARRAY_EACH (elf_addr, flow->callees) {
		const char *name = module_reader_symbol(reader, *elf_addr).name;
		size_t length = name ? strcspn(name, "@") : 0;
		if (!name || *elf_addr == symbol.elf_addr || length != strlen(symbol.name) ||
		    !text_starts_with(name, "_Z") || strncmp(name, symbol.name, length) <= 0 ||
		    strchr(name, '.'))
			continue;
		AUTO_FREE char *callee = string_format("%.*s", (int)length, name);
		AUTO_FREE char *own = signature_of(symbol.name);
		AUTO_FREE char *other = signature_of(callee);
		calls |= strcmp(own, other) == 0;
	}
	return calls;
}

/* Of two recursive calls, an optimiser makes the last a loop. */
static bool may_hide_recursion(struct module_reader *reader, const struct flow *flow,
                               uint64_t elf_addr)
{
	ARRAY_EACH (callee, flow->callees)
		if (*callee == elf_addr)
			return flow_has_loop(flow) && module_reader_debug_info(reader) &&
			       debug_search_is_optimised(reader->info, elf_addr);
	return false;
}

/* A piece that the compiler split off is reached only through the rest of its function. */
static bool takes_calls(struct symbol symbol)
{
	const char *suffix = symbol.name + symbol_base_length(symbol.name);
	return !strstr(suffix, ".cold") && !strstr(suffix, ".part");
}

static void add_entries(struct search *search, struct match *match, struct flow *flow,
                        struct symbol symbol)
{
	bool is_entered = takes_calls(symbol);
	if (search->where->timed)
		time_body(search, match, flow, is_entered);
	else if (is_entered && !weigh_entry(match, flow, symbol.elf_addr, NULL))
		match_refuse(match, "a loop starts at its first instruction; count a line");
	match_add_weighed_blocks(match, flow);
}

void entries_add_body(struct search *search, struct match *match, struct symbol symbol)
{
	struct module_reader *reader = &search->reader;
	if (is_chosen_at_run_time(reader->elf, symbol.elf_addr))
		match_refuse(match,
		             "it only picks one of several variants, once; give the name that "
		             "the profile shows");
	if (takes_calls(symbol) && is_folded(&reader->table, symbol))
		match->caveat = "Its code has other names too, and calls by those are included.";

	struct flow flow;
	symbol.size = module_reader_symbol(reader, symbol.elf_addr).size;
	flow_read(&flow, reader, symbol);
	if (may_hide_recursion(reader, &flow, symbol.elf_addr))
		match->caveat = "Recursive calls that the optimiser made into a loop are missed.";
	if (!calls_later_variant(reader, &flow, symbol))
		add_entries(search, match, &flow, symbol);
	flow_deinit(&flow);
}

/* gcc lists one entry for each inlined call, however often unrolling and peeling have repeated
 * it. But at each repeat its line table has a mark, at the position of the function's name. */
struct marks {
	const struct copy *copy;
	ARRAY(uint64_t) addresses;
};

static void take_mark(const struct line_span *span, void *context)
{
	struct marks *marks = context;
	const struct copy *copy = marks->copy;
	struct source_position declared = copy->inlined.function.declared;
	if (span->is_statement && span->line == declared.line && span->column &&
	    span->column == copy->inlined.declared_column &&
	    span->start - copy->host.elf_addr < copy->host.size && declared.file &&
	    strcmp(span->file, declared.file) == 0)
		ARRAY_PUSH(marks->addresses, span->start);
}

/* Marks cannot tell calls from split-off parts, nor the instances of a template apart. */
static bool may_use_marks(const struct search *search, const struct copy *copies, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (copies[i].inlined.is_split_off)
			return false;
	return !strchr(search->where->name, '<');
}

static const struct code_ranges *code_at(const struct copy *copies, uint32_t count,
                                         uint64_t elf_addr)
{
	for (uint32_t i = 1; i < count; i++)
		if (code_ranges_find(&copies[i].inlined.code, elf_addr) != NONE)
			return &copies[i].inlined.code;
	return &copies->inlined.code;
}

/* The copies are those of one function in one host. */
static void count_copies(struct search *search, struct match *match, const struct copy *copies,
                         uint32_t count, bool studies)
{
	struct marks marks = {.copy = copies};
	struct flow flow = {0};
	if (studies && may_use_marks(search, copies, count))
		debug_search_spans_near(search->reader.info, copies->host.elf_addr, take_mark,
		                        &marks);
	if (marks.addresses.count < count) {
		marks.addresses.count = 0;
		for (uint32_t i = 0; i < count; i++)
			if (!copies[i].inlined.is_split_off)
				ARRAY_PUSH(marks.addresses, copies[i].inlined.entry_elf_addr);
	}

	flow_read(&flow, &search->reader, copies->host);
	ARRAY_EACH (elf_addr, marks.addresses) {
		weigh_entry(match, &flow, *elf_addr, code_at(copies, count, *elf_addr));
		match->caveat =
		        "Inlined copies count where the compiler says that they begin: calls "
		        "that it merged, vectorised or removed are missed, and some may count "
		        "twice.";
	}
	match_add_weighed_blocks(match, &flow);
	ARRAY_FREE(marks.addresses);
	flow_deinit(&flow);
}

static void pass_over_copies(struct match *match, const struct copy *copies, uint32_t count)
{
	if (!match->sites.count)
		match_refuse(match,
		             "it is inlined everywhere, so it has no returns; count it, or time "
		             "its caller");
	for (uint32_t i = 0; i < count; i++)
		if (!copies[i].inlined.is_split_off)
			match->caveat = "It is also inlined, and those calls are left out.";
}

static int by_host_then_match(const void *left, const void *right)
{
	const struct copy *a = left, *b = right;
	int order = COMPARE(a->host.elf_addr, b->host.elf_addr);
	return order ? order : COMPARE(a->match, b->match);
}

void entries_add_copies(struct search *search, struct copies *copies)
{
	ARRAY_SORT(copies->list, by_host_then_match);
	const struct copy *list = copies->list.items;
	for (uint32_t first = 0, end = 0; first < copies->list.count; first = end) {
		while (end < copies->list.count &&
		       by_host_then_match(list + first, list + end) == 0)
			end++;
		struct match *match = &search->matches.list.items[list[first].match];
		if (search->where->timed)
			pass_over_copies(match, list + first, end - first);
		else
			count_copies(search, match, list + first, end - first,
			             copies->list.count <= MOST_COPIES_STUDIED);
	}
	ARRAY_EACH (copy, copies->list)
		ARRAY_FREE(copy->inlined.code.ranges);
	ARRAY_FREE(copies->list);
}
