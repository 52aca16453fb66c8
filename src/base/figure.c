#include "ptop/base/figure.h"

#include "ptop/base/clock.h"
#include "ptop/base/memory.h"

#include <stdio.h>
#include <string.h>

struct figure figure_count(double count)
{
	char digits[24];
	snprintf(digits, sizeof digits, "%.0f", CLAMP(count, 0, 1e18));

	struct figure figure = {0};
	char *end = figure.text;
	for (const char *digit = digits; *digit; digit++) {
		if (digit > digits && strlen(digit) % 3 == 0)
			*end++ = ',';
		*end++ = *digit;
	}
	return figure;
}

static struct figure figure_with_unit(double value, int decimals, const char *unit)
{
	struct figure figure;
	snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value, unit);
	return figure;
}

struct figure figure_brief(double count)
{
	static const char *const prefixes[] = {"", "k", "M", "G", "T"};
	size_t power = 0;
	for (; count >= 999.5 && power + 1 < LENGTH(prefixes); power++)
		count /= 1000;
	struct figure figure;
	snprintf(figure.text, sizeof figure.text, "%.*f%s", count < 9.995 ? 2 : count < 99.95,
	         MIN(count, 1e9), prefixes[power]);
	return figure;
}

struct figure figure_duration(double ns)
{
	if (ns < 1e3)
		return figure_with_unit(ns, 0, "ns");
	if (ns < 1e6)
		return figure_with_unit(ns / 1e3, ns < 1e4 ? 1 : 0, "us");
	if (ns >= 1e9)
		return figure_with_unit(ns / 1e9, ns < 1e11 ? 2 : 0, "s");
	return figure_with_unit(ns / 1e6, ns < 1e7 ? 1 : 0, "ms");
}

struct figure figure_rate(double hertz)
{
	return hertz >= 950 ? figure_with_unit(hertz / 1000, 1, "kHz")
	                    : figure_with_unit(hertz, 0, "Hz");
}

struct figure figure_clock(int64_t ns)
{
	struct figure figure;
	int seconds = (int)(ns / SECOND);
	if (seconds >= 3600)
		snprintf(figure.text, sizeof figure.text, "%d:%02d:%02d", seconds / 3600,
		         seconds / 60 % 60, seconds % 60);
	else
		snprintf(figure.text, sizeof figure.text, "%02d:%02d", seconds / 60, seconds % 60);
	return figure;
}
