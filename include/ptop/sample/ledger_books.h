/* What the ledger's three parts share: it enters samples, reads the kernel's clocks, and writes
 * rows for the gap between the two. */
#pragma once

#include "ptop/sample/ledger.h"

struct process_account {
	int64_t base_ns, total_ns, user_ns, accounted_ns;
	int64_t own_base_ns; /* without its children */
	int64_t faults;
};

struct process_account *ledger_process_account(struct process *process);
bool ledger_push(struct ledger *ledger, struct sample sample, const struct address *frames,
                 uint32_t depth);

/* It also drops the processes that are gone. */
void ledger_read_clocks(struct ledger *ledger, bool thorough);
int64_t ledger_sum_faults(const struct ledger *ledger);
