/* What the user asks to have counted: FILE:LINE, or a function. A function's name may leave out
 * its scopes, template arguments and parameters, and may follow FILE: or MODULE: to tell it from
 * others. */
#pragma once

#include "ptop/profile/catalog.h"

struct where {
	char *text;
	char *file;    /* or module; NULL when none is given */
	char *name;    /* NULL for a line */
	uint32_t line; /* for a function, that of its declaration, or 0 for any */
	bool timed;
};

enum fit {
	FIT_NONE,
	FIT_PARTLY,
	FIT_WHOLLY
};

struct where where_parse(const char *text, bool timed);
struct where where_of_function(const struct catalog *catalog, uint32_t number, bool timed);
void where_deinit(struct where *where);

bool where_fits_path(const struct where *where, const char *path); /* accepts NULL */
enum fit where_fits_name(const struct where *where, const char *name, const char *signature);
/* The last word of the name, which any symbol or debug entry of the function holds. To be freed. */
char *where_identifier(const struct where *where);
