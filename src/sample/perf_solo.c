#include "ptop/sample/perf_solo.h"

#include "ptop/base/clock.h"
#include "ptop/sample/stops.h"
#include "ptop/target/mappings.h"
#include "ptop/target/scan.h"

#include <errno.h>
#include <math.h>

#define SURVEY_NS (12 * MILLISECOND) /* longer than the kernel's tick */
#define HALF_LIFE_NS (100 * MILLISECOND)
#define LOOK_NS (100 * MILLISECOND)
#define LEAST_BUSY_NS MILLISECOND
#define BUSIEST_PER_BUSY 16
#define REST_PER_WORK 20

/* A drain can end a thread, so these hold its number. */
struct claim {
	pid_t tid;
	double recent_ns;
	int64_t cpu_ns;
	size_t held, wanted; /* sizes of ring */
};

struct ranking {
	ARRAY(struct claim) claims;
};

static struct target *target_of(const struct perf_solo *solo)
{
	return solo->reader->sampling->target;
}

static bool is_outdated(const struct perf_solo *solo, const struct perf_ring *ring)
{
	return ring->attributes.sample_period != solo->reader->clock->attributes.sample_period ||
	       (ring->size > QUIET_RING &&
	        ring->attributes.sample_stack_user !=
	                MIN(solo->reader->clock->attributes.sample_stack_user, ring->size / 4));
}

/* Returns whether the thread may deserve another ring than it has. */
static bool update_use(const struct perf_solo *solo, struct thread *thread, double decay)
{
	struct perf_thread *state = perf_thread(thread);
	int64_t used_ns =
	        state->ring ? (int64_t)state->samples * solo->reader->sampling->ledger.period_ns
	                    : thread->times.cpu_ns - state->reviewed_cpu_ns;
	bool is_new = !state->is_known;
	state->recent_ns = state->recent_ns * decay + (double)MAX(used_ns, 0);
	state->reviewed_cpu_ns = thread->times.cpu_ns;
	state->samples = 0;
	state->is_known = true;
	if (!state->ring) /* it may have started threads, or mapped files, unseen */
		solo->reader->lost_news |= used_ns > 0 && solo->has_begun;
	return is_new ||
	       (used_ns > 0 && (!state->ring || state->ring->size < solo->plan.busy_ring ||
	                        is_outdated(solo, state->ring)));
}

static bool update_uses(struct perf_solo *solo, int64_t now)
{
	double decay = exp2((double)(solo->reviewed_ns - now) / HALF_LIFE_NS);
	bool has_claims = false;
	solo->reviewed_ns = now;
	EACH_THREAD (thread, target_of(solo))
		has_claims |= !thread->ended && update_use(solo, thread, decay);
	return has_claims;
}

static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;
	int order = COMPARE(b->recent_ns, a->recent_ns);
	order = order ? order : COMPARE(b->held, a->held);
	return order ? order : COMPARE(b->cpu_ns, a->cpu_ns);
}

static struct ranking rank_threads(struct perf_solo *solo)
{
	struct ranking ranking = {0};
	EACH_THREAD (thread, target_of(solo)) {
		const struct perf_thread *state = perf_thread(thread);
		if (!thread->ended)
			ARRAY_PUSH(ranking.claims,
			           {thread->tid, state->recent_ns, thread->times.cpu_ns,
			            state->ring ? state->ring->size : 0, 0});
	}
	ARRAY_SORT(ranking.claims, compare_claims);

	struct claim *claims = ranking.claims.items;
	uint32_t busy = 0;
	while (busy < ranking.claims.count &&
	       claims[busy].recent_ns >= MAX(LEAST_BUSY_NS, claims[0].recent_ns / BUSIEST_PER_BUSY))
		busy++;
	solo->plan = perf_plan_solo(&solo->limits, ranking.claims.count, busy);
	for (uint32_t i = 0; i < MIN(solo->plan.busy + solo->plan.quiet, ranking.claims.count); i++)
		claims[i].wanted = i < solo->plan.busy ? solo->plan.busy_ring : QUIET_RING;
	return ranking;
}

static void read_times(struct target *target)
{
	EACH_THREAD (thread, target)
		thread_read_times(thread, now_ns());
}

void perf_solo_survey(struct perf_solo *solo)
{
	int64_t end_ns = now_ns() + SURVEY_NS;
	read_times(target_of(solo));
	EACH_THREAD (thread, target_of(solo))
		perf_thread(thread)->reviewed_cpu_ns = thread->times.cpu_ns;
	poll_until(NULL, 0, end_ns);
	read_times(target_of(solo));
	update_uses(solo, now_ns());
	struct ranking ranking = rank_threads(solo);
	ARRAY_FREE(ranking.claims);
}

static void set_watched(const struct perf_solo *solo, struct thread *thread, bool watched)
{
	struct account *account = ledger_account(thread);
	if (stops_have_adopted(thread))
		return;
	account->coverage = (struct coverage){
	        MARKER_NOT_SAMPLED, watched ? 0 : solo->reader->sampling->ledger.period_ns};
}

static void take_ring(struct perf_solo *solo, struct perf_ring *ring)
{
	if (perf_ring_unread(ring))
		perf_reader_drain(solo->reader, solo->rings, now_ns());
	struct thread *thread = target_thread(target_of(solo), ring->tid);
	if (thread && perf_thread(thread)->ring == ring) {
		perf_thread(thread)->ring = NULL;
		perf_thread(thread)->periods.count = 0;
		set_watched(solo, thread, false);
	}
	perf_rings_remove(solo->rings, ring);
}

/* Until now it ran unseen, and may have called exec. */
static void catch_up(struct perf_solo *solo, struct thread *thread)
{
	thread_read_times(thread, now_ns());
	ledger_forgive(thread);
	if (thread->tid == thread->process->pid)
		mappings_read(target_of(solo), thread->process);
	solo->reader->lost_news = true;
}

static size_t locked_now(const struct perf_solo *solo)
{
	size_t locked = 0;
	ARRAY_EACH (ring, solo->rings->rings)
		locked += perf_ring_footprint((*ring)->size);
	return MAX(locked, perf_ring_footprint(QUIET_RING));
}

/* Another profiler of the same user may hold some of the locked memory. */
static struct perf_ring *open_ring(struct perf_solo *solo, pid_t tid, size_t size)
{
	struct perf_event_attr clock = solo->reader->clock->attributes;
	if (!size)
		return NULL;
	for (; size >= QUIET_RING; size /= 2) {
		clock.sample_stack_user = (uint32_t)MIN(clock.sample_stack_user, size / 4);
		struct perf_ring *ring = perf_rings_add(solo->rings, clock, tid, -1, size);
		if (ring)
			return ring;
		solo->error = errno;
		if (solo->error != ENOMEM)
			return NULL;
	}
	solo->limits.locked = locked_now(solo);
	return NULL;
}

static void give_ring(struct perf_solo *solo, const struct claim *claim)
{
	struct thread *thread = target_thread(target_of(solo), claim->tid);
	if (thread && perf_thread(thread)->ring)
		take_ring(solo, perf_thread(thread)->ring);
	thread = target_thread(target_of(solo), claim->tid);
	if (!thread)
		return;
	struct perf_ring *ring = perf_thread(thread)->ring =
	        open_ring(solo, claim->tid, claim->wanted);
	set_watched(solo, thread, ring);
	if (ring && !claim->held && solo->has_begun)
		catch_up(solo, thread);
}

static size_t footprint(size_t size)
{
	return size ? perf_ring_footprint(size) : 0;
}

/* A thread keeps a ring that it no longer deserves until the room is needed. */
static void make_room(struct perf_solo *solo, struct ranking *ranking)
{
	size_t needed = 0, rings = 0;
	ARRAY_EACH (claim, ranking->claims) {
		needed += footprint(MAX(claim->held, claim->wanted));
		rings += claim->held || claim->wanted;
	}
	for (uint32_t i = ranking->claims.count; i-- > 0;) {
		struct claim *claim = &ranking->claims.items[i];
		bool is_short = needed > solo->limits.locked ||
		                (rings > solo->limits.descriptors && !claim->wanted);
		if (claim->held <= claim->wanted || !is_short)
			continue;
		needed -= footprint(claim->held) - footprint(claim->wanted);
		rings -= !claim->wanted;
		give_ring(solo, claim);
		claim->held = claim->wanted;
	}
}

static void hand_out_rings(struct perf_solo *solo)
{
	struct ranking ranking = rank_threads(solo);
	make_room(solo, &ranking);
	ARRAY_EACH (claim, ranking.claims) {
		struct thread *thread = target_thread(target_of(solo), claim->tid);
		const struct perf_ring *ring = thread ? perf_thread(thread)->ring : NULL;
		bool is_busy = claim < ranking.claims.items + solo->plan.busy;
		if (claim->wanted > claim->held || (ring && is_busy && is_outdated(solo, ring)))
			give_ring(solo, claim);
		else if (thread && !ring)
			set_watched(solo, thread, false);
	}
	ARRAY_FREE(ranking.claims);
}

/* A thread that calls exec takes its leader's number, and leaves both rings without an owner. */
static void drop_spent_rings(struct perf_solo *solo)
{
	for (uint32_t i = solo->rings->rings.count; i-- > 0;) {
		struct perf_ring *ring = solo->rings->rings.items[i];
		struct thread *thread = target_thread(target_of(solo), ring->tid);
		if (ring->hung_up || !thread || perf_thread(thread)->ring != ring)
			take_ring(solo, ring);
	}
}

/* Only its CPU time shows that a thread without a ring has woken. */
static void look_for_wakers(struct perf_solo *solo, int64_t now)
{
	struct target *target = target_of(solo);
	if (solo->rings->rings.count >= target_live_threads(target) ||
	    now - solo->looked_ns < LOOK_NS)
		return;
	solo->looked_ns = now;
	EACH_PROCESS (process, target)
		process_read_times(target, process, false);
}

void perf_solo_review(struct perf_solo *solo, int64_t now)
{
	if (now < solo->next_change_ns)
		return;
	int64_t start_cpu_ns = own_cpu_ns();
	if (solo->has_begun)
		look_for_wakers(solo, now);
	drop_spent_rings(solo);
	if (update_uses(solo, now) || !solo->has_begun)
		hand_out_rings(solo);
	if (solo->has_begun)
		solo->next_change_ns = now + REST_PER_WORK * (own_cpu_ns() - start_cpu_ns);
	solo->has_begun = true;
}

void perf_solo_close(struct perf_solo *solo)
{
	EACH_THREAD (thread, target_of(solo)) {
		perf_thread(thread)->ring = NULL;
		set_watched(solo, thread, true);
	}
	perf_rings_clear(solo->rings);
	solo->has_begun = false;
	solo->next_change_ns = 0;
}
