#include "ptop/symbol/namebook.h"

#include "ptop/base/text.h"
#include "ptop/profile/sample.h"
#include "ptop/symbol/demangle.h"

#define FORGOTTEN "[thinned out]"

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

static const char *function_text(struct namebook *book, const char *text)
{
	if (!book->catalog.texts)
		book->catalog.texts = shared_texts_create();
	return text ? pool_string(&book->catalog.texts->pool, text) : NULL;
}

void namebook_set_note(struct namebook *book, uint32_t function, const char *note)
{
	AUTO_FREE char *clean = note ? text_clean(note) : NULL;
	book->catalog.functions.items[function].note = function_text(book, clean);
}

static uint32_t add_function(struct namebook *book, struct function function)
{
	uint32_t number = book->free_functions.count
	                          ? book->free_functions.items[--book->free_functions.count]
	                          : book->catalog.functions.count;
	*ARRAY_SLOT(book->catalog.functions, number) = function;
	return number;
}

/* Clones, and variants of a constructor, have different symbols but one signature. */
static uint32_t intern_demangled(struct namebook *book, struct function_spelling spelling)
{
	AUTO_DEMANGLED struct demangled demangled = demangle(spelling.symbol, spelling.languages);
	spelling.symbol = function_text(book, demangled.signature);
	const void *identity = pool_bytes(&book->identities, &spelling, sizeof spelling);
	if (pool_number(identity) == book->identified.count) {
		struct function function = {
		        .name = function_text(book, demangled.name),
		        .signature = spelling.symbol,
		        .module = spelling.module,
		        .file = NONE,
		        .inlined = spelling.inlined,
		};
		ARRAY_PUSH(book->identified, {identity, add_function(book, function)});
	}
	return book->identified.items[pool_number(identity)].function;
}

uint32_t namebook_function(struct namebook *book, struct function_spelling spelling)
{
	spelling.symbol = function_text(book, spelling.symbol);
	uint32_t index = pool_number(pool_bytes(&book->spellings, &spelling, sizeof spelling));
	if (index == book->spelled.count)
		ARRAY_PUSH(book->spelled, intern_demangled(book, spelling));
	return book->spelled.items[index];
}

/* Returns which functions are left. A forgotten location gets the first frame, which is blank. */
static bool *keep_frames(struct catalog *catalog, const bool *marked, uint32_t blank_function)
{
	bool *used = allocate(catalog->functions.count, sizeof *used);
	AUTO_FREE struct frame *old =
	        duplicate(catalog->frames.items, catalog->frames.count, sizeof *old);
	catalog->frames.count = 0;
	ARRAY_PUSH(catalog->frames, {blank_function, NONE, 0});
	used[blank_function] = true;
	for (uint32_t i = 0; i < catalog->locations.count; i++) {
		struct location *location = &catalog->locations.items[i];
		if (!marked[i]) {
			*location = (struct location){.elf_addr = MARKER_COUNT,
			                              .module = MODULE_MARKERS,
			                              .frame_count = 1,
			                              .detailed = true};
			continue;
		}
		const struct frame *frames = old + location->first_frame;
		location->first_frame = catalog->frames.count;
		for (uint32_t level = 0; level < location->frame_count; level++)
			used[ARRAY_PUSH(catalog->frames, frames[level])->function] = true;
	}
	return used;
}

/* The texts move to a new pool, since copies of the catalog go on reading the old one. */
static void keep_functions(struct namebook *book, const bool *used)
{
	struct shared_texts *old_texts = book->catalog.texts;
	struct pool old_identities = book->identities;
	book->catalog.texts = NULL;
	book->identities = (struct pool){0};

	uint32_t kept = 0;
	ARRAY_EACH (old, book->identified) {
		struct function *function = &book->catalog.functions.items[old->function];
		if (!used[old->function]) {
			*function = (struct function){FORGOTTEN, FORGOTTEN, .file = NONE};
			ARRAY_PUSH(book->free_functions, old->function);
			continue;
		}
		struct function_spelling spelling = *old->spelling;
		function->name = function_text(book, function->name);
		function->signature = spelling.symbol = function_text(book, function->signature);
		function->note = function_text(book, function->note);
		book->identified.items[kept++] = (struct identity){
		        pool_bytes(&book->identities, &spelling, sizeof spelling), old->function};
	}
	book->identified.count = kept;
	pool_deinit(&old_identities);
	shared_texts_release(old_texts);
}

void namebook_keep(struct namebook *book, const bool *marked_locations)
{
	uint32_t blank = namebook_function(
	        book, (struct function_spelling){.symbol = FORGOTTEN, .module = MODULE_MARKERS});
	AUTO_FREE bool *used = keep_frames(&book->catalog, marked_locations, blank);
	pool_deinit(&book->spellings);
	book->spelled.count = 0;
	keep_functions(book, used);
}

void namebook_deinit(struct namebook *book)
{
	catalog_deinit(&book->catalog);
	ARRAY_FREE(book->spelled);
	ARRAY_FREE(book->identified);
	ARRAY_FREE(book->free_functions);
	pool_deinit(&book->strings);
	pool_deinit(&book->paths);
	pool_deinit(&book->spellings);
	pool_deinit(&book->identities);
}
