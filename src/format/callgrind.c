/* The callgrind format, for KCachegrind and callgrind_annotate. An inlined call is written as a
 * call, so that its function has the share that ptop shows. */
#include "ptop/base/interner.h"
#include "ptop/base/pool.h"
#include "ptop/base/text.h"
#include "ptop/format/format.h"

#include <ctype.h>

/* A line's own cost, or that of its calls to one function. */
struct charge {
	struct frame frame;
	uint32_t callee; /* or NONE */
	double weight;   /* for a call: unless the callee is already running, as in recursion */
	double traffic;  /* recursion included */
};

/* After its first use, a name is written as a number. */
struct name_space {
	struct pool names;
	uint32_t count;
};

struct callgrind {
	FILE *stream;
	const struct window *window;
	struct interner lines, places, keys;
	ARRAY(struct charge) charges;
	struct name_space modules, files, functions;
};

static struct charge *find_charge(struct callgrind *callgrind, const struct frame *frame,
                                  uint32_t callee)
{
	uint32_t line = interner_add(&callgrind->lines, key_pair(frame->file, frame->line));
	uint32_t place = interner_add(&callgrind->places, key_pair(frame->function, line));
	struct charge *charge = ARRAY_SLOT(callgrind->charges,
	                                   interner_add(&callgrind->keys, key_pair(place, callee)));
	charge->frame = *frame;
	charge->callee = callee;
	return charge;
}

/* A frame on the path from a root to the node in hand. */
struct visit {
	const struct frame *frame;
	uint32_t end; /* of its node's subtree */
};

struct walk {
	ARRAY(struct visit) path;
	uint32_t *running; /* by function: how often it is on the path */
};

static void charge_node(struct callgrind *callgrind, struct walk *walk, uint32_t index)
{
	const struct window *window = callgrind->window;
	const struct stack_node *node = &window->counts->nodes.items[index];
	const struct frame *frame = location_frames(window->catalog, node->location);
	const struct frame *innermost = location_innermost(window->catalog, node->location);
	for (; frame <= innermost; frame++) {
		if (walk->path.count) {
			struct charge *call = find_charge(callgrind, ARRAY_LAST(walk->path).frame,
			                                  frame->function);
			call->weight +=
			        walk->running[frame->function] ? 0 : window->total[index].weight;
			call->traffic += window->total[index].weight;
		}
		walk->running[frame->function]++;
		ARRAY_PUSH(walk->path, {frame, node->end});
	}
	if (window->self[index].weight > 0)
		find_charge(callgrind, innermost, NONE)->weight += window->self[index].weight;
}

static void add_charges(struct callgrind *callgrind)
{
	const struct window *window = callgrind->window;
	struct walk walk = {.running =
	                            allocate(window->catalog->functions.count, sizeof(uint32_t))};
	for (uint32_t node = 0; node < window->counts->nodes.count; node++) {
		for (; walk.path.count && ARRAY_LAST(walk.path).end <= node; walk.path.count--)
			walk.running[ARRAY_LAST(walk.path).frame->function]--;
		if (window->total[node].weight > 0)
			charge_node(callgrind, &walk, node);
	}
	ARRAY_FREE(walk.path);
	free(walk.running);
}

static void write_name(FILE *stream, const char *key, struct name_space *space, const char *name)
{
	uint32_t number = pool_number(pool_string(&space->names, name)) + 1;
	fprintf(stream, "%s=(%u)", key, number);
	if (number > space->count) {
		AUTO_FREE char *clean = text_clean(*name ? name : "???");
		fprintf(stream, " %s", clean);
		space->count = number;
	}
	putc('\n', stream);
}

static void write_file(struct callgrind *callgrind, const char *key, uint32_t file)
{
	write_name(callgrind->stream, key, &callgrind->files,
	           file == NONE ? "" : callgrind->window->catalog->files.items[file]);
}

static void write_function(struct callgrind *callgrind, uint32_t number, bool called)
{
	const struct catalog *catalog = callgrind->window->catalog;
	const struct function *function = &catalog->functions.items[number];
	const struct module *module = function_module(catalog, number);
	/* Readers go by names, so an inlined copy needs one of its own. */
	AUTO_FREE char *name =
	        string_format("%s%s", function->signature, function->inlined ? " [inlined]" : "");
	write_name(callgrind->stream, called ? "cob" : "ob", &callgrind->modules,
	           *module->path ? module->path : module->name);
	write_file(callgrind, called ? "cfi" : "fl", function->file);
	write_name(callgrind->stream, called ? "cfn" : "fn", &callgrind->functions, name);
}

static void write_charge(struct callgrind *callgrind, const struct charge *charge)
{
	const struct window *window = callgrind->window;
	if (charge->callee != NONE) {
		double samples = charge->traffic / window->sum.weight * (double)window->samples;
		write_function(callgrind, charge->callee, true);
		fprintf(callgrind->stream, "calls=%.0f %u\n", MAX(samples, 1),
		        window->catalog->functions.items[charge->callee].line);
	}
	fprintf(callgrind->stream, "%u %.0f\n", charge->frame.line, charge->weight);
}

static int by_place(const void *left, const void *right)
{
	const struct charge *a = left, *b = right;
	int order = COMPARE(key_pair(a->frame.function, a->frame.file),
	                    key_pair(b->frame.function, b->frame.file));
	return order ? order
	             : COMPARE(key_pair(a->frame.line, a->callee),
	                       key_pair(b->frame.line, b->callee));
}

static void write_charges(struct callgrind *callgrind)
{
	uint32_t function = NONE, file = NONE;
	ARRAY_SORT(callgrind->charges, by_place);
	ARRAY_EACH (charge, callgrind->charges) {
		uint32_t home =
		        callgrind->window->catalog->functions.items[charge->frame.function].file;
		if (charge->frame.function != function) {
			putc('\n', callgrind->stream);
			function = charge->frame.function;
			file = home;
			write_function(callgrind, function, false);
		}
		/* Code with no line stays under its function's file, as line 0. */
		uint32_t wanted = charge->frame.file == NONE ? home : charge->frame.file;
		if (wanted != file)
			write_file(callgrind, "fi", wanted);
		file = wanted;
		write_charge(callgrind, charge);
	}
}

static void write_header(FILE *stream, const struct window *window)
{
	AUTO_FREE char *command = text_clean(window->snapshot->run.command);
	AUTO_FREE char *event = string_copy(!weighs_time(window) ? window->snapshot->run.unit
	                                    : window->lens.wall  ? "wall_ns"
	                                                         : "cpu_ns");
	for (char *at = event; *at; at++)
		*at = isalnum((unsigned char)*at) ? *at : '_';
	fprintf(stream,
	        "# callgrind format\nversion: 1\ncreator: ptop\ncmd: %s\n"
	        "desc: Calls: a count of calls is a count of samples\n"
	        "positions: line\nevents: %s\nsummary: %.0f\n",
	        command, event, window->sum.weight);
}

bool callgrind_write(FILE *stream, const struct report *report, struct failure *why)
{
	(void)why;
	struct callgrind callgrind = {.stream = stream, .window = report->window};
	write_header(stream, report->window);
	add_charges(&callgrind);
	write_charges(&callgrind);
	interner_deinit(&callgrind.lines);
	interner_deinit(&callgrind.places);
	interner_deinit(&callgrind.keys);
	ARRAY_FREE(callgrind.charges);
	pool_deinit(&callgrind.modules.names);
	pool_deinit(&callgrind.files.names);
	pool_deinit(&callgrind.functions.names);
	return true;
}
