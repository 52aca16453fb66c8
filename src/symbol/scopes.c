#include "ptop/symbol/scopes.h"

#include <dwarf.h>

#define MAX_NESTING 256

static bool may_hold_functions(int tag, enum scopes_listed reach)
{
	if (tag == DW_TAG_namespace || tag == DW_TAG_module)
		return true;
	return reach == SCOPES_NESTED &&
	       (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
	        tag == DW_TAG_inlined_subroutine || tag == DW_TAG_structure_type ||
	        tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
	        tag == DW_TAG_enumeration_type);
}

/* Sibling links that lead back into children would make a walk take exponential time. */
static bool moves_on(struct scopes *scopes, Dwarf_Die *die, unsigned depth)
{
	if (depth >= MAX_NESTING || dwarf_dieoffset(die) <= scopes->walked_to)
		return false;
	scopes->walked_to = dwarf_dieoffset(die);
	return true;
}

static void list_functions(struct scopes *scopes, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;
	for (int end = dwarf_child(parent, &die); !end && moves_on(scopes, &die, depth);
	     end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_subprogram &&
		    code_ranges_add(&scopes->function_ranges, &die, scopes->split,
		                    scopes->functions.count))
			ARRAY_PUSH(scopes->functions, {.die = die});
		if (may_hold_functions(tag, scopes->listed))
			list_functions(scopes, &die, depth + 1);
	}
}

static void list_calls(struct scopes *scopes, struct function_scope *function, Dwarf_Die *scope,
                       uint32_t parent, unsigned depth)
{
	Dwarf_Die die;
	for (int end = dwarf_child(scope, &die); !end && moves_on(scopes, &die, depth);
	     end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_inlined_subroutine) {
			uint32_t call = function->calls.count;
			code_ranges_add(&function->call_ranges, &die, scopes->split, call);
			ARRAY_PUSH(function->calls, {die, parent});
			list_calls(scopes, function, &die, call, depth + 1);
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
		           tag == DW_TAG_catch_block) {
			list_calls(scopes, function, &die, parent, depth + 1);
		}
	}
}

void scopes_deinit(struct scopes *scopes)
{
	ARRAY_EACH (function, scopes->functions) {
		ARRAY_FREE(function->calls);
		ARRAY_FREE(function->call_ranges.ranges);
	}
	ARRAY_FREE(scopes->functions);
	ARRAY_FREE(scopes->function_ranges.ranges);
}

static void list_afresh(struct scopes *scopes, enum scopes_listed reach)
{
	scopes_deinit(scopes);
	scopes->listed = reach;
	scopes->walked_to = 0;
	list_functions(scopes, &scopes->root, 0);
	code_ranges_sort(&scopes->function_ranges);
}

static void index_calls(struct scopes *scopes, struct function_scope *function)
{
	if (function->indexed)
		return;
	scopes->walked_to = 0;
	list_calls(scopes, function, &function->die, NONE, 0);
	code_ranges_sort(&function->call_ranges);
	function->indexed = true;
}

void scopes_index_all(struct scopes *scopes)
{
	list_afresh(scopes, SCOPES_NESTED);
	ARRAY_EACH (function, scopes->functions)
		index_calls(scopes, function);
}

/* Most functions stand at the top of their unit, so the costly full walk waits for a miss. */
static struct function_scope *find_function(struct scopes *scopes, uint64_t elf_addr)
{
	for (;;) {
		uint32_t found = code_ranges_find(&scopes->function_ranges, elf_addr);
		if (found != NONE)
			return &scopes->functions.items[found];
		if (scopes->listed == SCOPES_NESTED)
			return NULL;
		list_afresh(scopes, scopes->listed + 1);
	}
}

unsigned scopes_find(struct scopes *scopes, uint64_t elf_addr, Dwarf_Die *chain[MAX_INLINE_DEPTH])
{
	struct function_scope *function = find_function(scopes, elf_addr);
	if (!function)
		return 0;
	index_calls(scopes, function);

	unsigned count = 0;
	for (uint32_t call = code_ranges_find(&function->call_ranges, elf_addr);
	     call < function->calls.count && count + 1 < MAX_INLINE_DEPTH;
	     call = function->calls.items[call].parent)
		chain[count++] = &function->calls.items[call].die;
	chain[count++] = &function->die;
	return count;
}
