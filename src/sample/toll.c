#include "ptop/sample/toll.h"

#include <unistd.h>

#define LONGEST_INSTRUCTION 15
#define COLD_COST 4 /* a hit among other work costs up to so many times the calibrated one */

static uint64_t site_key(uint32_t module, uint64_t elf_addr)
{
	return (uint64_t)module << 40 ^ elf_addr;
}

void toll_add_site(struct toll *toll, struct address site)
{
	interner_add(&toll->sites, site_key(site.module, site.elf_addr));
}

void toll_add_page(struct toll *toll, uint64_t runtime_addr)
{
	interner_add(&toll->pages, runtime_addr / (uint64_t)getpagesize());
}

void toll_deinit(struct toll *toll)
{
	interner_deinit(&toll->sites);
	interner_deinit(&toll->pages);
}

void toll_add(struct toll *toll, int64_t cost_ns)
{
	toll->claimable_ns += COLD_COST * cost_ns;
	toll->unseen_ns += cost_ns;
}

/* In the kernel, or after a uprobe, a trap may have moved the thread past its instruction. */
static bool is_at_site(const struct toll *toll, const struct stack *stack)
{
	const struct address *frame = stack->frames.items, *end = frame + stack->frames.count;
	while (frame < end && frame->module == MODULE_KERNEL)
		frame++;
	if (frame == end)
		return false;
	if (interner_find(&toll->pages, frame->elf_addr / (uint64_t)getpagesize()) != NONE)
		return true;
	uint64_t reach =
	        frame > stack->frames.items || toll->pages.keys.count ? LONGEST_INSTRUCTION : 0;
	for (uint64_t back = 0; back <= reach; back++)
		if (interner_find(&toll->sites, site_key(frame->module, frame->elf_addr - back)) !=
		    NONE)
			return true;
	return false;
}

bool toll_claims_sample(struct toll *toll, const struct stack *stack, int64_t weight_ns)
{
	if (toll->claimable_ns <= 0 || !is_at_site(toll, stack))
		return false;
	toll->claimable_ns -= weight_ns;
	toll->unseen_ns -= weight_ns;
	return true;
}

int64_t toll_claim_gap(struct toll *toll, int64_t gap_ns)
{
	int64_t claimed_ns = MAX(MIN(gap_ns, toll->unseen_ns), 0);
	toll->unseen_ns -= claimed_ns;
	return claimed_ns;
}

void toll_fade(struct toll *toll)
{
	toll->claimable_ns -= toll->claimable_ns / 4;
	toll->unseen_ns -= toll->unseen_ns / 4;
}
