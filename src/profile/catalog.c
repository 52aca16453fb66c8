#include "ptop/profile/catalog.h"

#include "ptop/base/text.h"

struct shared_texts *shared_texts_create(void)
{
	struct shared_texts *texts = NEW(struct shared_texts);
	texts->holders = 1;
	return texts;
}

void shared_texts_release(struct shared_texts *texts)
{
	if (!texts || atomic_fetch_sub(&texts->holders, 1) > 1)
		return;
	pool_deinit(&texts->pool);
	free(texts);
}

void catalog_copy(struct catalog *to, const struct catalog *from)
{
	to->texts = from->texts;
	if (to->texts)
		atomic_fetch_add(&to->texts->holders, 1);
	ARRAY_COPY(to->modules, from->modules);
	ARRAY_COPY(to->functions, from->functions);
	ARRAY_COPY(to->files, from->files);
	ARRAY_COPY(to->frames, from->frames);
	ARRAY_COPY(to->locations, from->locations);
}

bool module_is_system_library(const struct module *module)
{
	return module->kind == MODULE_KIND_LIBRARY && path_is_system(module->path);
}

const struct module *catalog_file_module(const struct catalog *catalog, uint32_t file)
{
	ARRAY_EACH (frame, catalog->frames)
		if (frame->file == file)
			return function_module(catalog, frame->function);
	ARRAY_EACH (function, catalog->functions)
		if (function->file == file)
			return &catalog->modules.items[function->module];
	return catalog->modules.items;
}

void catalog_deinit(struct catalog *catalog)
{
	shared_texts_release(catalog->texts);
	catalog->texts = NULL;
	ARRAY_FREE(catalog->modules);
	ARRAY_FREE(catalog->functions);
	ARRAY_FREE(catalog->files);
	ARRAY_FREE(catalog->frames);
	ARRAY_FREE(catalog->locations);
}
