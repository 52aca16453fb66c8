/* Processes and their threads. Opening one narrows every view to it. */
#include "ptop/base/figure.h"
#include "ptop/ui/cost_table.h"

#include <string.h>
#include <zlib.h>

struct member {
	struct thread_label label;
	enum scope scope;
	struct cost cost;
	double cpu_ns, process_weight;
	double hottest_weight;
	uint32_t hottest;
};

struct threads_view {
	struct view view;
	struct window *window; /* of all threads, whatever the lens is narrowed to */
	ARRAY(struct member) members;
	double span_ns;
};

static void add_cost(struct member *member, const struct member *part)
{
	cost_add(&member->cost, part->cost);
	member->cpu_ns += part->cpu_ns;
	if (part->hottest_weight > member->hottest_weight) {
		member->hottest_weight = part->hottest_weight;
		member->hottest = part->hottest;
	}
}

/* CPU use is decayed as the shares are: weight over the decayed length of the window. */
static void measure_threads(struct threads_view *self)
{
	const struct window *window = self->window;
	ARRAY_EACH (label, window->counts->threads)
		ARRAY_PUSH(self->members,
		           {.label = *label, .scope = SCOPE_THREAD, .hottest = NONE});

	AUTO_TALLY struct tally functions = query_thread_functions(window);
	ARRAY_EACH (row, functions.rows)
		add_cost(&self->members.items[key_high(row->key)],
		         &(struct member){.cost = row->self,
		                          .hottest_weight = row->self.weight,
		                          .hottest = key_low(row->key)});

	/* Idle threads have no share, but what CPU they use is shown. */
	AUTO_FREE bool *none = allocate(window->counts->threads.count, sizeof *none);
	struct window running = *window;
	running.left_out = none;
	running.lens.wall = false;
	for (struct entry_cursor at = window_entries(&running); entry_cursor_next(&at);)
		self->members.items[at.entry->thread].cpu_ns += at.entry->weight * at.factor;
	self->span_ns = window_span_ns(window);
}

static void add_processes(struct threads_view *self)
{
	struct interner pids = {0};
	uint32_t thread_count = self->members.count;
	for (uint32_t i = 0; i < thread_count; i++) {
		struct member thread = self->members.items[i];
		uint32_t index = thread_count +
		                 interner_add(&pids, thread.label.pid ? (uint32_t)thread.label.pid
		                                                      : key_pair(1, i));
		if (index == self->members.count)
			ARRAY_PUSH(
			        self->members,
			        {.label = thread.label, .scope = SCOPE_PROCESS, .hottest = NONE});
		add_cost(&self->members.items[index], &thread);
	}
	for (uint32_t i = 0; i < self->members.count; i++) {
		struct member *member = &self->members.items[i];
		uint32_t process =
		        i >= thread_count
		                ? i
		                : thread_count +
		                          interner_find(&pids, member->label.pid
		                                                       ? (uint32_t)member->label.pid
		                                                       : key_pair(1, i));
		member->process_weight = self->members.items[process].cost.weight;
	}
	interner_deinit(&pids);
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int order = COMPARE(b->process_weight, a->process_weight);
	order = order ? order : COMPARE(a->label.pid, b->label.pid);
	order = order ? order : COMPARE(a->scope, b->scope);
	order = order ? order : COMPARE(b->cost.weight, a->cost.weight);
	return order ? order : COMPARE(a->label.tid, b->label.tid);
}

/* A pool of threads has no numbers, only a name. */
static uint64_t row_id(const struct member *member)
{
	const struct thread_label *label = &member->label;
	if (member->scope == SCOPE_ALL)
		return 0;
	if (!label->pid && !label->tid)
		return key_pair(NONE, (uint32_t)crc32_z(0, (const Bytef *)label->name,
		                                        strlen(label->name)));
	return key_pair((uint32_t)label->pid + 1,
	                member->scope == SCOPE_THREAD ? (uint32_t)label->tid : NONE);
}

static void add_rows(struct threads_view *self)
{
	const struct member *members = self->members.items;
	for (uint32_t i = 0; i < self->members.count; i++) {
		const struct member *member = &members[i];
		bool last = i + 1 == self->members.count || members[i + 1].scope != SCOPE_THREAD;
		bool is_thread = member->scope == SCOPE_THREAD;
		bool only_thread = is_thread && last && members[i - 1].scope == SCOPE_PROCESS;
		bool has_only_thread =
		        member->scope == SCOPE_PROCESS &&
		        (i + 2 >= self->members.count || members[i + 2].scope != SCOPE_THREAD);
		if (has_only_thread ||
		    (member->scope != SCOPE_ALL && !view_passes(&self->view, member->label.name) &&
		     !view_passes(&self->view, member->label.process_name)))
			continue;
		ARRAY_PUSH(self->view.list.rows,
		           {
		                   .id = row_id(member),
		                   .subject = selection_of_function(member->hottest),
		                   .index = i,
		                   .branch = !is_thread || only_thread ? ""
		                             : last                    ? " └ "
		                                                       : " ├ ",
		           });
	}
}

static void rebuild(struct view *view, struct scene *scene)
{
	struct threads_view *self = container_of(view, struct threads_view, view);
	struct lens lens = scene->window->lens;
	lens.scope = SCOPE_ALL;
	window_destroy(self->window);
	self->window = window_create(scene->window->snapshot, lens);
	self->members.count = 0;
	measure_threads(self);

	struct member all = {.scope = SCOPE_ALL,
	                     .hottest = NONE,
	                     .process_weight = 2 * self->window->sum.weight + 1};
	ARRAY_EACH (member, self->members)
		add_cost(&all, member);
	add_processes(self);
	ARRAY_PUSH(self->members, all);
	ARRAY_SORT(self->members, compare_members);
	add_rows(self);
}

static const char *state_name(const struct member *member)
{
	static const char letters[] = "RSDTtI";
	static const char *const names[] = {"running", "sleeping", "disk",
	                                    "stopped", "running",  "sleeping"};
	if (member->scope != SCOPE_THREAD || !member->label.state)
		return "";
	const char *letter = strchr(letters, member->label.state);
	return letter ? names[letter - letters] : "ended";
}

static void paint_member(struct pen *pen, const struct row *row, void *context)
{
	const struct threads_view *self = context;
	const struct member *member = &self->members.items[row->index];
	pen_percent(pen, self->window, member->cost);
	double use = self->span_ns > 0 ? member->cpu_ns / self->span_ns : 0;
	if (weighs_time(self->window))
		pen_print(pen, STYLE_PLAIN, "%5.0f ", 100 * use);
	else
		pen_print(pen, STYLE_PLAIN, "%5s ", figure_brief(1e9 * use).text);
	pid_t id = member->scope == SCOPE_THREAD ? member->label.tid : member->label.pid;
	if (pen->end >= 60)
		pen_print(pen, STYLE_DIM, id ? "%8d  " : "%10.0d", id);

	struct pen name = *pen;
	name.end = MIN(name.x + 20, pen->end);
	pen_put(&name, STYLE_DIM, row->branch);
	if (member->scope == SCOPE_THREAD)
		pen_put(&name, STYLE_PLAIN,
		        member->label.tid || !member->label.pid ? member->label.name
		                                                : "(brief threads)");
	else
		pen_put(&name, STYLE_BOLD,
		        member->scope == SCOPE_ALL ? "all threads" : member->label.process_name);
	pen->x += 20;
	pen_field(pen, 10, STYLE_DIM, state_name(member));
	if (member->hottest != NONE)
		pen_function(pen, self->window->catalog, member->hottest);
}

static void draw(struct view *view, struct scene *scene, struct area area)
{
	struct pen titles = area_pen(area_take_top(&area, 1), 0);
	pen_print(&titles, STYLE_BOLD, " SHARE%% %s %s%-20s%-10sHOTTEST FUNCTION",
	          weighs_time(scene->window) ? " CPU%" : "PER S",
	          titles.end >= 60 ? "      ID  " : "", "NAME", "STATE");
	list_draw(&view->list, area, paint_member, container_of(view, struct threads_view, view));
}

static bool handle(struct view *view, enum action action, struct navigator *navigator)
{
	const struct row *row = list_current(&view->list);
	if (action != ACTION_OPEN || !row)
		return false;
	const struct member *member =
	        &container_of(view, struct threads_view, view)->members.items[row->index];
	navigator->lens.scope = member->scope;
	navigator->lens.thread = member->label;
	navigator->lens_turned = true;
	navigator_home(navigator);
	return true;
}

static void deinit(struct view *view)
{
	struct threads_view *self = container_of(view, struct threads_view, view);
	window_destroy(self->window);
	ARRAY_FREE(self->members);
}

static const struct view_class threads_class = {
        .name = "Threads",
        .footer = {ACTION_OPEN, ACTION_FILTER, ACTION_WALL, ACTION_FREEZE},
        .is_main = true,
        .rebuild = rebuild,
        .draw = draw,
        .handle = handle,
        .deinit = deinit,
};

struct view *threads_view_create(void)
{
	return view_create(&threads_class, sizeof(struct threads_view), NO_SELECTION);
}
