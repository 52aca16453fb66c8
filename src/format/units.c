#include "ptop/format/units.h"

#include "ptop/base/figure.h"

#include <string.h>

double unit_ns(const char *unit)
{
	static const struct {
		const char *word, *symbol;
		double ns;
	} units[] = {
	        {"nanoseconds", "ns", 1},
	        {"microseconds", "us", 1e3},
	        {"milliseconds", "ms", 1e6},
	        {"seconds", "s", 1e9},
	};
	for (size_t i = 0; i < LENGTH(units); i++)
		if (strcmp(unit, units[i].word) == 0 || strcmp(unit, units[i].symbol) == 0)
			return units[i].ns;
	return 0;
}

char *amount_describe(const struct window *window, double weight)
{
	if (weighs_time(window))
		return string_format("%s of %s time", figure_duration(weight).text,
		                     window->lens.wall ? "wall" : "CPU");
	return string_format("%s %s", figure_count(weight).text, window->snapshot->run.unit);
}
