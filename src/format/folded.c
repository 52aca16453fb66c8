/* Folded stacks: "root;...;leaf MICROSECONDS", as flame graph tools read them. A profile of
 * something other than time keeps its own unit. */
#include "ptop/format/format.h"
#include "ptop/profile/query.h"

#include <math.h>

static void write_frame(FILE *stream, const struct catalog *catalog, uint32_t number)
{
	const struct function *function = &catalog->functions.items[number];
	for (const char *at = function->name; *at; at++)
		putc_unlocked(*at == ';' ? ':' : *at, stream);
	if (function->inlined)
		fputs("_[i]", stream);
	else if (function_module(catalog, number)->kind == MODULE_KIND_KERNEL)
		fputs("_[k]", stream);
}

bool folded_write(FILE *stream, const struct report *report, struct failure *why)
{
	(void)why;
	AUTO_TALLY struct tally tree = query_call_tree(report->window);
	ARRAY(uint32_t) path = {0};
	ARRAY_EACH (leaf, tree.rows) {
		double count = round(leaf->self.weight / (weighs_time(report->window) ? 1000 : 1));
		if (count < 1)
			continue;
		for (uint32_t row = (uint32_t)(leaf - tree.rows.items); row != NONE;
		     row = key_high(tree.rows.items[row].key))
			ARRAY_PUSH(path, key_low(tree.rows.items[row].key));
		for (; path.count; path.count--) {
			write_frame(stream, report->window->catalog, ARRAY_LAST(path));
			putc_unlocked(path.count > 1 ? ';' : ' ', stream);
		}
		fprintf(stream, "%.0f\n", count);
	}
	ARRAY_FREE(path);
	return true;
}
