#include "ptop/base/failure.h"

#include "ptop/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool fail(struct failure *why, int error, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(why->message, sizeof why->message, format, arguments);
	va_end(arguments);

	size_t used = strlen(why->message);
	if (error)
		snprintf(why->message + used, sizeof why->message - used, ": %s", strerror(error));
	why->error = error;
	why->remedy[0] = '\0';
	return false;
}

bool suggest(struct failure *why, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(why->remedy, sizeof why->remedy, format, arguments);
	va_end(arguments);
	return false;
}

char *failure_text(const struct failure *why)
{
	const char *joint = strchr(why->message, '\n') ? "\n" : "; ";
	return string_format("%s%s%s", why->message, why->remedy[0] ? joint : "", why->remedy);
}
