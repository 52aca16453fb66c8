/* Turns a linker symbol back into the name that the programmer wrote, in bounded time. */
#pragma once

#include <stddef.h>

/* Languages whose symbols cannot be told from C's by their spelling. */
enum language {
	LANGUAGE_ADA = 1,
	LANGUAGE_FORTRAN = 2,
	LANGUAGE_VERBATIM = 4, /* Go and JIT names, in which ".part" or "@" marks nothing */
};

struct demangled {
	char *name;      /* without parameters */
	char *signature; /* with them, where the symbol has them */
};

/* Both strings are clean text. */
struct demangled demangle(const char *symbol, unsigned languages);
void demangled_deinit(struct demangled *demangled);
#define AUTO_DEMANGLED __attribute__((cleanup(demangled_deinit)))
/* The length of a symbol without its version, and without what marks it as a compiler's clone. */
size_t symbol_base_length(const char *symbol);
