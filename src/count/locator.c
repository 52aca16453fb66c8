#include "ptop/count/locator.h"

#include "ptop/base/text.h"
#include "ptop/base/thread.h"

#include <string.h>

#define CANDIDATES_SHOWN 6

enum tier {
	TIER_OWN,
	TIER_SYSTEM,
	TIER_NONE
};

/* The loader and the vDSO have private functions by the names of libc's. */
static enum tier tier_of(const struct locator *locator, const struct image *image)
{
	bool is_hidden = image_is_loader(image) || image->path[0] != '/';
	if (!image->machine || (is_hidden && !locator->where.file))
		return TIER_NONE;
	return !image->is_program && (is_hidden || path_is_system(image->path)) ? TIER_SYSTEM
	                                                                        : TIER_OWN;
}

static const struct matches *found_in(const struct locator *locator, const struct image *image)
{
	uint32_t index = interner_find(&locator->searched, image->module);
	return index == NONE ? NULL : &locator->found.items[index];
}

static void *search(void *context)
{
	struct locator *locator = context;
	locator->result = matches_find(&locator->where, locator->searching,
	                               locator->images->debug_directories, &locator->cancelled);
	locator->has_result = true;
	return NULL;
}

static void finish_search(struct locator *locator)
{
	pthread_join(locator->thread, NULL);
	*ARRAY_SLOT(locator->found, interner_add(&locator->searched, locator->searching->module)) =
	        locator->result;
	image_set_release(locator->images, locator->searching);
	locator->searching = NULL;
}

static bool search_tier(struct locator *locator, const struct memory_map *map, enum tier tier)
{
	ARRAY_EACH (mapping, map->mappings) {
		const struct image *image = mapping->image;
		while (tier_of(locator, image) == tier && !found_in(locator, image)) {
			if (locator->searching && !locator->has_result)
				return false;
			if (locator->searching) {
				finish_search(locator);
			} else if (image_set_hold(locator->images, image)) {
				locator->searching = image;
				locator->has_result = false;
				locator->thread = thread_start(search, locator);
			} else {
				break;
			}
		}
	}
	return true;
}

struct candidate {
	const struct match *match;
	const struct image *image;
};

struct candidates {
	ARRAY(struct candidate) list;
};

/* Keeps the best fits, each once. A header's line may have code in only some images. */
static void consider(struct candidates *candidates, struct candidate added)
{
	enum fit best = candidates->list.count ? candidates->list.items->match->fit : FIT_NONE;
	if (added.match->fit < best)
		return;
	if (added.match->fit > best)
		candidates->list.count = 0;
	ARRAY_EACH (known, candidates->list) {
		if (match_is_same(known->match, added.match)) {
			*known = known->match->refusal ? added : *known;
			return;
		}
	}
	ARRAY_PUSH(candidates->list, added);
}

static char *describe_ambiguity(const struct candidates *candidates)
{
	char *text = string_format("it fits %u %s; give one of", candidates->list.count,
	                           candidates->list.items->match->name ? "functions" : "files");
	for (uint32_t i = 0; i < MIN(candidates->list.count, CANDIDATES_SHOWN); i++) {
		const struct candidate *candidate = &candidates->list.items[i];
		AUTO_FREE char *start = text;
		AUTO_FREE char *name = match_describe(candidate->match, candidate->image);
		text = string_format("%s%s %s", start, i ? "," : "", name);
	}
	return text;
}

static void choose(struct locator *locator, const struct memory_map *map, enum tier tier)
{
	struct candidates candidates = {0};
	ARRAY_EACH (mapping, map->mappings) {
		const struct matches *matches = found_in(locator, mapping->image);
		if (matches && tier_of(locator, mapping->image) == tier)
			ARRAY_EACH (match, matches->list)
				consider(&candidates, (struct candidate){match, mapping->image});
	}

	if (candidates.list.count > 1) {
		locator->refusal = describe_ambiguity(&candidates);
	} else if (candidates.list.count && candidates.list.items->match->refusal) {
		locator->refusal = string_copy(candidates.list.items->match->refusal);
	} else if (candidates.list.count) {
		locator->chosen = candidates.list.items->match;
		locator->home = candidates.list.items->image;
	}
	ARRAY_FREE(candidates.list);
}

/* A shell's libc may have a function by the name of one in the program that it goes on to run. */
static void find_rival(struct locator *locator, const struct memory_map *map, enum tier tier)
{
	enum fit least = tier < tier_of(locator, locator->home) ? FIT_PARTLY : locator->chosen->fit;
	ARRAY_EACH (mapping, map->mappings) {
		const struct matches *matches = found_in(locator, mapping->image);
		if (matches && tier_of(locator, mapping->image) == tier)
			ARRAY_EACH (match, matches->list)
				if (!locator->rival && match->fit >= least &&
				    !match_is_same(match, locator->chosen))
					locator->rival = match_describe(match, mapping->image);
	}
}

bool locator_study(struct locator *locator, const struct memory_map *map)
{
	for (enum tier tier = TIER_OWN; tier < TIER_NONE && !locator->refusal; tier++) {
		if (locator->chosen && tier > tier_of(locator, locator->home))
			break;
		if (!search_tier(locator, map, tier))
			return false;
		if (locator->chosen)
			find_rival(locator, map, tier);
		else
			choose(locator, map, tier);
	}
	return true;
}

const struct match *locator_match(const struct locator *locator, const struct image *image)
{
	const struct matches *matches = locator->chosen ? found_in(locator, image) : NULL;
	if (matches)
		ARRAY_EACH (match, matches->list)
			if (!match->refusal && match_is_same(match, locator->chosen))
				return match;
	return NULL;
}

static bool is_header(const char *path)
{
	const char *dot = strrchr(text_basename(path), '.');
	return !dot || (dot[1] && strchr("hHit", dot[1])); /* .h, .hpp, .inl, .tcc and the like */
}

bool locator_awaits_libraries(const struct locator *locator)
{
	return !locator->chosen || !locator->home->is_program ||
	       (locator->chosen->file && is_header(locator->chosen->file));
}

void locator_deinit(struct locator *locator)
{
	locator->cancelled = true;
	if (locator->searching)
		finish_search(locator);
	ARRAY_EACH (matches, locator->found)
		matches_deinit(matches);
	ARRAY_FREE(locator->found);
	interner_deinit(&locator->searched);
	free(locator->rival);
	free(locator->refusal);
	where_deinit(&locator->where);
}
