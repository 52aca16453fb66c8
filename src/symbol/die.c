#include "ptop/symbol/die.h"

#include "ptop/base/memory.h"

#include <dwarf.h>

#define MAX_HOPS 16
#define MAX_NESTING 64

static bool move_to_origin(Dwarf_Die *die)
{
	Dwarf_Attribute link;
	Dwarf_Die origin;
	if (!dwarf_attr(die, DW_AT_abstract_origin, &link) &&
	    !dwarf_attr(die, DW_AT_specification, &link))
		return false;
	/* libdw 0.188 seeks this form's target in the wrong file, but not its forerunner's. */
	if (link.form == DW_FORM_ref_sup4)
		link.form = DW_FORM_GNU_ref_alt;
	if (!dwarf_formref_die(&link, &origin))
		return false;
	*die = origin;
	return true;
}

Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *found)
{
	Dwarf_Die reached = *die;
	for (int hop = 0; !dwarf_attr(&reached, attribute, found); hop++)
		if (hop == MAX_HOPS || !move_to_origin(&reached))
			return NULL;
	return found;
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Word value = 0;
	return dwarf_formudata(die_attribute(die, attribute, &found), &value) == 0 ? value : 0;
}

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	const char *text = dwarf_formstring(die_attribute(die, attribute, &found));
	return text ? text : "";
}

Dwarf_Die die_declaration(Dwarf_Die *die)
{
	Dwarf_Die reached = *die;
	for (int hop = 0; hop < MAX_HOPS && move_to_origin(&reached);)
		hop++;
	return reached;
}

/* Moves `scope` to its child that is, or holds, the entry at `offset`. */
static bool descend_towards(Dwarf_Die *scope, Dwarf_Off offset)
{
	Dwarf_Die child, next;
	if (dwarf_child(scope, &child) != 0)
		return false;
	while (dwarf_siblingof(&child, &next) == 0 && dwarf_dieoffset(&next) <= offset)
		child = next;
	*scope = child;
	return dwarf_dieoffset(&child) < offset;
}

static const char *scope_name(Dwarf_Die *scope)
{
	const char *name = die_string(scope, DW_AT_name);
	if (*name || dwarf_tag(scope) == DW_TAG_lexical_block)
		return name;
	return dwarf_tag(scope) == DW_TAG_namespace ? "(anonymous namespace)" : "{lambda}";
}

static bool has_scopes(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);
	return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
	       language != DW_LANG_C11 && language != DW_LANG_Ada95;
}

char *die_function_symbol(Dwarf_Die *die)
{
	const char *symbol = die_string(die, DW_AT_linkage_name);
	symbol = *symbol ? symbol : die_string(die, DW_AT_MIPS_linkage_name);
	if (*symbol == '_' && (symbol[1] == 'Z' || symbol[1] == 'R' || symbol[1] == 'D'))
		return string_copy(symbol);

	const char *own = die_string(die, DW_AT_name);
	if (!*own)
		return string_copy("(unnamed)");

	Dwarf_Die declaration = die_declaration(die), scope;
	char *prefix = string_copy("");
	bool scoped = dwarf_diecu(&declaration, &scope, NULL, NULL) && has_scopes(&scope);
	for (int depth = 0; scoped && depth < MAX_NESTING &&
	                    descend_towards(&scope, dwarf_dieoffset(&declaration));
	     depth++) {
		AUTO_FREE char *outer = prefix;
		const char *name = scope_name(&scope);
		prefix = string_format("%s%s%s", outer, name, *name ? "::" : "");
	}
	AUTO_FREE char *scopes = prefix;
	return string_format("%s%s", scopes, own);
}
