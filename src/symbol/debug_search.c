#include "ptop/symbol/debug_search.h"

#include "ptop/base/text.h"
#include "ptop/symbol/debug_units.h"
#include "ptop/symbol/die.h"

#include <dwarf.h>
#include <string.h>

struct copy_search {
	struct debug_info *info;
	const char *identifier;
	copy_visitor *visit;
	void *context;
};

/* From DWARF 5 on, an entry may be given as an offset from the first address. */
static uint64_t find_entry(Dwarf_Die *die, const struct code_ranges *code)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr entry = code->ranges.items->start;
	Dwarf_Word offset = 0;
	if (dwarf_attr(die, DW_AT_entry_pc, &attribute) && dwarf_formaddr(&attribute, &entry) != 0)
		dwarf_formudata(&attribute, &offset);
	return entry + offset;
}

static void visit_call(const struct copy_search *search, struct unit *unit, Dwarf_Die *die)
{
	struct inlined_copy copy = {0};
	if (!text_starts_with(die_string(die, DW_AT_name), search->identifier) ||
	    !code_ranges_add(&copy.code, die, unit->split, 0))
		return;

	copy.entry_elf_addr = find_entry(die, &copy.code);
	code_ranges_sort(&copy.code);
	if (unit_at(search->info, copy.code.ranges.items->start) == unit) {
		copy.function = unit_function(search->info, unit, die);
		copy.declared_column = (uint32_t)die_number(die, DW_AT_decl_column);
		/* gcc gives the call that it makes up the position of the declaration. */
		copy.is_split_off = copy.declared_column &&
		                    die_number(die, DW_AT_call_column) == copy.declared_column &&
		                    die_number(die, DW_AT_call_line) == copy.function.declared.line;
		search->visit(&copy, search->context);
	}
	ARRAY_FREE(copy.code.ranges);
}

static bool holds_text(struct bytes bytes, const char *text)
{
	return bytes.size && memmem(bytes.start, bytes.size, text, strlen(text));
}

void debug_search_copies(struct debug_info *info, const char *identifier, copy_visitor *visit,
                         void *context, const atomic_bool *cancelled)
{
	struct copy_search search = {info, identifier, visit, context};
	bool is_named = info->shared || holds_text(info->sections.strings, identifier) ||
	                holds_text(elf_file_bytes(info->elf, ".debug_info"), identifier);
	ARRAY_EACH (unit, info->units) {
		if (*cancelled)
			return;
		unit_open(info, unit);
		if (!is_named && !unit->split)
			continue;

		struct scopes scopes = {.root = unit->scopes.root, .split = unit->split};
		scopes_index_all(&scopes);
		ARRAY_EACH (function, scopes.functions)
			ARRAY_EACH (call, function->calls)
				visit_call(&search, unit, &call->die);
		scopes_deinit(&scopes);
	}
}

struct span_search {
	struct debug_info *info;
	struct unit *unit;
	span_visitor *visit;
	void *context;
};

static void visit_if_live(const struct line_span *span, void *context)
{
	const struct span_search *search = context;
	if (unit_at(search->info, span->start) == search->unit)
		search->visit(span, search->context);
}

static void visit_spans(struct span_search search)
{
	line_table_each_span(unit_table(search.info, search.unit, search.unit->die.cu),
	                     visit_if_live, &search);
}

void debug_search_spans(struct debug_info *info, file_filter *wants, span_visitor *visit,
                        void *context, const atomic_bool *cancelled)
{
	ARRAY_EACH (unit, info->units) {
		if (*cancelled)
			return;
		bool is_wanted = false;
		ARRAY_EACH (file, unit_table(info, unit, unit->die.cu)->files)
			is_wanted = is_wanted || (*file && wants(*file, context));
		if (is_wanted)
			visit_spans((struct span_search){info, unit, visit, context});
	}
}

void debug_search_spans_near(struct debug_info *info, uint64_t elf_addr, span_visitor *visit,
                             void *context)
{
	struct unit *unit = unit_at(info, elf_addr);
	if (unit)
		visit_spans((struct span_search){info, unit, visit, context});
}

/* gcc records its options. clang does not, but describes call sites only when it optimises. */
bool debug_search_is_optimised(struct debug_info *info, uint64_t elf_addr)
{
	struct unit *unit = unit_at(info, elf_addr);
	if (!unit)
		return true;
	unit_open(info, unit);

	const char *producer = die_string(&unit->scopes.root, DW_AT_producer), *level = NULL;
	for (const char *at = producer; (at = strstr(at, " -O")); at++)
		level = at + strlen(" -O");
	if (text_starts_with(producer, "GNU") && strstr(producer, " -"))
		return level && *level != '0';

	Dwarf_Die *chain[MAX_INLINE_DEPTH];
	unsigned depth = scopes_find(&unit->scopes, elf_addr, chain);
	return !depth || !strstr(producer, "clang version") || strstr(producer, "rustc") ||
	       dwarf_hasattr(chain[depth - 1], DW_AT_call_all_calls) ||
	       dwarf_hasattr(chain[depth - 1], DW_AT_GNU_all_call_sites);
}
