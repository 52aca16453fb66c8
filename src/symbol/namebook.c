#include "ptop/symbol/namebook.h"

#include "ptop/base/text.h"
#include "ptop/symbol/demangle.h"

uint32_t namebook_file(struct namebook *book, const char *path)
{
	if (!path)
		return NONE;
	const char *kept = pool_string(&book->paths, path);
	*ARRAY_SLOT(book->catalog.files, pool_number(kept)) = kept;
	return pool_number(kept);
}

const char *namebook_text(struct namebook *book, const char *text)
{
	AUTO_FREE char *clean = text ? text_clean(text) : NULL;
	return clean ? pool_string(&book->strings, clean) : NULL;
}

/* Clones, and variants of a constructor, have different symbols but one signature. */
static uint32_t intern_demangled(struct namebook *book, struct function_spelling spelling)
{
	struct demangled demangled = demangle(spelling.symbol, spelling.languages);
	spelling.symbol = pool_string(&book->strings, demangled.signature);
	uint32_t function = pool_number(pool_bytes(&book->identities, &spelling, sizeof spelling));
	if (function == book->catalog.functions.count)
		ARRAY_PUSH(book->catalog.functions,
		           {
		                   .name = pool_string(&book->strings, demangled.name),
		                   .signature = spelling.symbol,
		                   .module = spelling.module,
		                   .file = NONE,
		                   .inlined = spelling.inlined,
		           });
	free(demangled.name);
	free(demangled.signature);
	return function;
}

uint32_t namebook_function(struct namebook *book, struct function_spelling spelling)
{
	spelling.symbol = pool_string(&book->strings, spelling.symbol);
	uint32_t index = pool_number(pool_bytes(&book->spellings, &spelling, sizeof spelling));
	if (index == book->spelled.count)
		ARRAY_PUSH(book->spelled, intern_demangled(book, spelling));
	return book->spelled.items[index];
}

void namebook_deinit(struct namebook *book)
{
	catalog_deinit(&book->catalog);
	ARRAY_FREE(book->spelled);
	pool_deinit(&book->strings);
	pool_deinit(&book->paths);
	pool_deinit(&book->spellings);
	pool_deinit(&book->identities);
}
