#include "ptop/profile/catalog.h"

void catalog_copy(struct catalog *to, const struct catalog *from)
{
	ARRAY_COPY(to->modules, from->modules);
	ARRAY_COPY(to->functions, from->functions);
	ARRAY_COPY(to->files, from->files);
	ARRAY_COPY(to->frames, from->frames);
	ARRAY_COPY(to->locations, from->locations);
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
	ARRAY_FREE(catalog->modules);
	ARRAY_FREE(catalog->functions);
	ARRAY_FREE(catalog->files);
	ARRAY_FREE(catalog->frames);
	ARRAY_FREE(catalog->locations);
}
