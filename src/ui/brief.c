#include "ptop/ui/brief.h"

#include "ptop/base/memory.h"

#include <stdio.h>

struct figure figure_brief(double count)
{
	static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
	size_t prefix = 0;
	for (; count >= 999.5 && prefix + 1 < LENGTH(prefixes); prefix++)
		count /= 1000;
	struct figure figure;
	snprintf(figure.text, sizeof figure.text, "%.*f%s", prefix && count < 9.95, count,
	         prefixes[prefix]);
	return figure;
}
