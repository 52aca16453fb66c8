#include "ptop/sample/stop_weight.h"

#include "ptop/base/clock.h"
#include "ptop/sample/tracer.h"

#include <math.h>

#define SMOOTHING 16

void stop_weights_note_sleep(struct stop_weights *weights)
{
	weights->in_turns = SMOOTHING;
}

/* A thread that shares a CPU, or that ptop gets to late, uses more or less than one interval
 * between samples. Weights that assumed the interval would leave its total that much adrift. */
static void learn_step(struct stop_weights *weights, int64_t owed_ns, int64_t interval_ns)
{
	int64_t step_ns = CLAMP(owed_ns - weights->unpaid_ns, 0, SMOOTHING * interval_ns);
	weights->smoothing = weights->in_turns ? SMOOTHING : MIN(weights->smoothing + 1, SMOOTHING);
	if (weights->usual_ns)
		weights->usual_ns += (step_ns - weights->usual_ns) / weights->smoothing;
	else
		weights->usual_ns = interval_ns;
}

/* A thread owes more late in a turn than early, so this goes by how things stood at the sample
 * before, which also stands for the half step after it. */
static int64_t weight_in_turn_ns(const struct stop_weights *weights, int64_t owed_ns,
                                 int64_t interval_ns)
{
	if (!weights->usual_ns)
		return interval_ns;
	int64_t behind_ns = MIN(weights->unpaid_ns, owed_ns) + weights->usual_ns / 2;
	return ledger_instalment(weights->usual_ns + behind_ns, weights->usual_ns);
}

/* Each thread of a pool has too few samples to notice that they all weigh too much. */
static int64_t within_process_ns(const struct sampling *sampling, struct thread *thread,
                                 int64_t weight_ns)
{
	if (!sampling->tracer->stops_all)
		return weight_ns;
	int64_t most_ns = ledger_process_owed_ns(thread->process) + 2 * sampling->ledger.period_ns;
	return CLAMP(most_ns, weight_ns / 16, weight_ns);
}

/* Ticks stand for no more than their intervals, but for chance. A greater debt is time that stops
 * cannot see, such as the start of each turn, and is left for the ledger to name. */
static int64_t within_chance_ns(struct stop_weights *weights, int64_t weight_ns,
                                int64_t interval_ns)
{
	int64_t chance_ns = (int64_t)((2 + sqrt((double)++weights->samples)) * (double)interval_ns);
	weight_ns = MIN(weight_ns, interval_ns + MAX(chance_ns - weights->excess_ns, 0));
	weights->excess_ns = MAX(weights->excess_ns + weight_ns - interval_ns, -chance_ns);
	return weight_ns;
}

void stop_weights_add_sample(struct stop_weights *weights, struct sampling *sampling,
                             struct thread *thread, int64_t interval_ns)
{
	struct ledger *ledger = &sampling->ledger;
	int64_t owed_ns = ledger_owed_ns(thread);
	int64_t in_turn_ns = within_process_ns(sampling, thread,
	                                       weight_in_turn_ns(weights, owed_ns, interval_ns));
	learn_step(weights, owed_ns, interval_ns);
	if (weights->in_turns) {
		weights->in_turns--;
		ledger_add_tick(ledger, thread->process, thread, &sampling->stack, now_ns(),
		                within_chance_ns(weights, in_turn_ns, interval_ns));
	} else {
		ledger_add_glimpse(ledger, thread, &sampling->stack, weights->usual_ns);
	}
	weights->unpaid_ns = ledger_owed_ns(thread);
}
