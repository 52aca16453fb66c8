#include "ptop/profile/query.h"

/* An inlined callee earns a row with this share of the whole, and this share of its host. */
#define MIN_PERCENT 0.5
#define MIN_SHARE_OF_HOST 0.04

static int by_host_then_self(const void *left, const void *right)
{
	const struct tally_row *a = left, *b = right;
	int order = COMPARE(key_high(a->key), key_high(b->key));
	return order ? order : tally_by_self(left, right);
}

static void add_callees(struct outline *outline, const struct tally_row *host,
                        const struct tally_row *callees, uint32_t count)
{
	uint32_t added = 0;
	for (uint32_t i = 0; i < count && added < OUTLINE_CALLEES; i++) {
		const struct tally_row *callee = &callees[i];
		if (key_high(callee->key) != key_high(host->key) ||
		    callee->self.weight < MIN_SHARE_OF_HOST * host->own.weight)
			continue;
		ARRAY_PUSH(outline->rows, {.function = key_low(callee->key),
		                           .host = key_high(callee->key),
		                           .self = callee->self,
		                           .total = callee->total});
		added++;
	}
	ARRAY_LAST(outline->rows).last = true;
}

struct outline query_outline(const struct window *window, bool by_total)
{
	AUTO_TALLY struct tally hosted = query_hosted_functions(window);
	ARRAY(struct tally_row) hosts = {0};
	ARRAY(struct tally_row) callees = {0};
	ARRAY_EACH (row, hosted.rows) {
		if (key_high(row->key) == key_low(row->key))
			ARRAY_PUSH(hosts, *row);
		else if (window_percent(window, row->self.weight) >= MIN_PERCENT)
			ARRAY_PUSH(callees, *row);
	}
	ARRAY_SORT(hosts, by_total ? tally_by_total : tally_by_own);
	ARRAY_SORT(callees, by_host_then_self);

	struct outline outline = {0};
	ARRAY_EACH (host, hosts) {
		ARRAY_PUSH(outline.rows, {.function = key_low(host->key),
		                          .host = NONE,
		                          .self = host->own,
		                          .total = host->total});
		if (window_percent(window, host->own.weight) >= MIN_PERCENT)
			add_callees(&outline, host, callees.items, callees.count);
	}
	ARRAY_FREE(hosts);
	ARRAY_FREE(callees);
	return outline;
}
