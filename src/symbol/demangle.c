#include "ptop/symbol/demangle.h"

#include "ptop/base/memory.h"
#include "ptop/base/text.h"

#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#define MAX_SYMBOL_LENGTH 8192 /* the demangler's stack use grows with it */
#define MAX_NAME_LENGTH 4096   /* a short symbol can stand for an exponentially long name */

size_t symbol_base_length(const char *symbol)
{
	static const char *const marks[] = {".cold",        ".isra",       ".part", ".constprop",
	                                    ".lto_priv",    ".localalias", ".llvm", ".__uniq",
	                                    ".specialized", ".abi0"};
	size_t length = text_ends_with(symbol, "@plt") ? strlen(symbol) : strcspn(symbol, "@");
	for (size_t i = 0; i < LENGTH(marks); i++) {
		const char *mark = strstr(symbol, marks[i]);
		const char *rest = mark ? mark + strlen(marks[i]) : NULL;
		if (mark && mark > symbol && (*rest == '\0' || *rest == '.'))
			length = MIN(length, (size_t)(mark - symbol));
	}
	return length;
}

struct output {
	char text[MAX_NAME_LENGTH + sizeof "..."];
	size_t length;
	jmp_buf full;
};

static void append(const char *piece, size_t length, void *context)
{
	struct output *output = context;
	size_t taken = MIN(length, MAX_NAME_LENGTH - output->length);
	memcpy(output->text + output->length, piece, taken);
	output->length += taken;
	output->text[output->length] = '\0';
	if (taken < length) {
		memcpy(output->text + output->length, "...", sizeof "...");
		longjmp(output->full, 1);
	}
}

static char *run_demangler(int (*demangler)(const char *, int, demangle_callbackref, void *),
                           const char *symbol, int options)
{
	AUTO_FREE struct output *output = NEW(struct output);
	if (setjmp(output->full) == 0 && !demangler(symbol, options, append, output))
		return NULL;
	return string_copy(output->text);
}

static char *demangle_fortran(const char *symbol)
{
	const char *separator = strstr(symbol, "_MOD_");
	if (separator && separator > symbol + 2 && text_starts_with(symbol, "__"))
		return string_format("%.*s::%s", (int)(separator - symbol - 2), symbol + 2,
		                     separator + 5);

	if (symbol[0] != '_' && text_ends_with(symbol, "_") && !text_ends_with(symbol, "__"))
		return string_format("%.*s", (int)strlen(symbol) - 1, symbol);
	return NULL;
}

static char *demangle_ada(const char *symbol)
{
	AUTO_FREE char *name = ada_demangle(symbol, 0);
	return name && name[0] != '<' ? string_copy(name) : NULL;
}

static char *demangle_plain(const char *symbol, unsigned languages, int options)
{
	char *name = NULL;
	if (symbol[0] == '_' && strlen(symbol) <= MAX_SYMBOL_LENGTH) {
		name = run_demangler(rust_demangle_callback, symbol, options);
		if (!name && symbol[1] == 'Z')
			name = run_demangler(cplus_demangle_v3_callback, symbol,
			                     options | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT);
		if (!name && symbol[1] == 'D' && strlen(symbol) < 256)
			name = dlang_demangle(symbol, options);
	}
	if (!name && languages & LANGUAGE_FORTRAN)
		name = demangle_fortran(symbol);
	if (!name && languages & LANGUAGE_ADA)
		name = demangle_ada(symbol);
	return name ? name : string_format("%.*s", MAX_NAME_LENGTH, symbol);
}

/* Splits off a suffix that is no part of the mangled name, and returns how to show it. */
static char *take_suffix(char *symbol)
{
	static const char openmp[] = "._omp_fn.";
	char *body = strstr(symbol, openmp);
	if (body) {
		*body = '\0';
		return string_format(" [OpenMP body %s]", body + strlen(openmp));
	}
	if (!text_ends_with(symbol, "@plt"))
		return string_copy("");
	symbol[strlen(symbol) - strlen("@plt")] = '\0';
	return string_copy("@plt");
}

/* gcc numbers the procedures that stand inside others. */
static void drop_nesting_number(char *symbol)
{
	char *dot = strrchr(symbol, '.');
	if (dot && dot > symbol && !dot[1 + strspn(dot + 1, "0123456789")])
		*dot = '\0';
}

static char *demangle_as(const char *symbol, unsigned languages, int options)
{
	if (languages & LANGUAGE_VERBATIM)
		return text_clean(symbol);
	AUTO_FREE char *base = string_format("%.*s", (int)symbol_base_length(symbol), symbol);
	AUTO_FREE char *suffix = take_suffix(base);
	if (languages & (LANGUAGE_ADA | LANGUAGE_FORTRAN))
		drop_nesting_number(base);
	AUTO_FREE char *name = demangle_plain(base, languages, options);
	AUTO_FREE char *whole = string_format("%s%s", name, suffix);
	return text_clean(whole);
}

struct demangled demangle(const char *symbol, unsigned languages)
{
	return (struct demangled){demangle_as(symbol, languages, 0),
	                          demangle_as(symbol, languages, DMGL_PARAMS)};
}

void demangled_deinit(struct demangled *demangled)
{
	free(demangled->name);
	free(demangled->signature);
}
