#include "ptop/ui/scene.h"

#include "ptop/profile/query.h"

void scene_load_source(const struct scene *scene, uint32_t file, struct source *source)
{
	const struct catalog *catalog = scene->window->catalog;
	source_load(source, catalog->files.items[file], catalog_file_module(catalog, file),
	            (struct source_search){.maps = scene->source_maps});
}

const struct source *scene_source(struct scene *scene, uint32_t file)
{
	if (!scene->source.path || scene->source_file != file) {
		source_deinit(&scene->source);
		scene_load_source(scene, file, &scene->source);
		scene->source_file = file;
	}
	return &scene->source;
}

struct selection scene_hottest_line(const struct scene *scene, uint32_t function,
                                    double *share_of_self)
{
	AUTO_TALLY struct tally lines = query_innermost_lines(scene->window, function);
	if (!lines.rows.count)
		return selection_of_function(function);

	ARRAY_SORT(lines.rows, tally_by_self);
	const struct tally_row *hottest = lines.rows.items;
	double sum = 0;
	ARRAY_EACH (line, lines.rows)
		sum += line->self.weight;
	if (share_of_self)
		*share_of_self = hottest->self.weight / sum;
	return (struct selection){function, key_high(hottest->key), key_low(hottest->key)};
}
