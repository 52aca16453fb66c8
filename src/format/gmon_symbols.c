/* The file of names that `gprof -S` reads beside a gmon file. */
#include "ptop/base/interner.h"
#include "ptop/base/text.h"
#include "ptop/format/format.h"
#include "ptop/format/gmon_layout.h"

#include <inttypes.h>
#include <string.h>

#define MAX_SYMBOL_LENGTH 900

static void write_symbol(FILE *stream, const struct catalog *catalog, uint32_t program,
                         const struct gmon_place *place)
{
	const struct function *function = &catalog->functions.items[place->function];
	const char *module =
	        function->module == program ? "" : catalog->modules.items[function->module].name;
	AUTO_FREE char *name = string_format("%.100s%s%.*s", module, *module ? ":" : "",
	                                     MAX_SYMBOL_LENGTH - 100, function->name);
	AUTO_FREE char *clean = text_clean(name);
	for (char *space = clean; (space = strchr(space, ' '));)
		*space = '_';
	fprintf(stream, "%" PRIx64 " T %s\n", place->start, clean);
}

bool gmon_write_symbols(FILE *stream, const struct report *report, struct failure *why)
{
	(void)why;
	const struct window *window = report->window;
	struct gmon_layout layout = gmon_layout_of(window);
	struct interner starts = {0};
	ARRAY(struct gmon_place) places = {0};
	for (uint32_t node = 0; node < window->counts->nodes.count; node++) {
		struct gmon_place place = gmon_place_of(&layout, window, node);
		if (window->total[node].weight > 0)
			*ARRAY_SLOT(places, interner_add(&starts, place.start)) = place;
	}
	ARRAY_SORT(places, compare_leading_key);

	uint64_t end = layout.outside_addr;
	if (!places.count)
		fprintf(stream, "%" PRIx64 " T [no_samples]\n", end);
	ARRAY_EACH (place, places) {
		write_symbol(stream, window->catalog, layout.module, place);
		end = MAX(end, place->end);
	}
	fprintf(stream, "%" PRIx64 " T [end]\n",
	        end + GMON_BIN_SIZE); /* gprof ends the list here */
	interner_deinit(&starts);
	ARRAY_FREE(places);
	return true;
}

char *gmon_advise(const struct report *report, const char *path)
{
	struct gmon_layout layout = gmon_layout_of(report->window);
	AUTO_FREE char *safe = string_format("%s%s", *path == '-' ? "./" : "", path);
	AUTO_FREE char *symbols = string_format("%s.syms", safe);
	char *program =
	        layout.module == NONE
	                ? "/bin/sh"
	                : (char *)report->window->catalog->modules.items[layout.module].path;
	AUTO_FREE char *command =
	        text_join_command((char *[]){"gprof", "-b", "-S", symbols, program, safe, NULL});
	return string_format("%s  # \"calls\" counts samples", command);
}
