/* The CPU time that probes cost the target, which gets a row of its own. Samples that land on a
 * probe's instruction go there, and so does unseen time, each as far as the hits explain it. */
#pragma once

#include "ptop/base/interner.h"
#include "ptop/unwind/unwinder.h"

struct toll {
	struct interner sites; /* module and address */
	struct interner pages; /* where uprobes run the instructions that they replace */
	int64_t claimable_ns, unseen_ns;
};

void toll_add_site(struct toll *toll, struct address site);
void toll_add_page(struct toll *toll, uint64_t runtime_addr);
void toll_add(struct toll *toll, int64_t cost_ns);
bool toll_claims_sample(struct toll *toll, const struct stack *stack, int64_t weight_ns);
int64_t toll_claim_gap(struct toll *toll, int64_t gap_ns); /* returns its part */
void toll_deinit(struct toll *toll);
void toll_fade(struct toll *toll); /* at each settlement, so that old hits explain nothing */
