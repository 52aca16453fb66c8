#include "ptop/symbol/jit_map.h"

#include "ptop/base/clock.h"
#include "ptop/base/file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define REREAD_NS (20 * MILLISECOND)
#define MAX_MAP_SIZE (512 * MIB)
#define CHUNK_SIZE (256 * KIB)
#define MAX_OVERLAPS 4096

static void add_line(struct jit_map *map, char *line)
{
	char *size_text, *name;
	uint64_t start = strtoull(line, &size_text, 16);
	uint64_t size = strtoull(size_text, &name, 16);
	name += strspn(name, " \t");
	if (size_text == line || !size || !*name)
		return;
	map->largest = MAX(map->largest, size);
	ARRAY_PUSH(map->entries, {start, size, map->names.count});
	ARRAY_PUSH(map->names, string_format("%.*s", (int)MIN(strcspn(name, "\r"), 4 * KIB), name));
}

static uint64_t checksum_before(int descriptor, off_t offset)
{
	uint8_t bytes[128];
	off_t start = MAX(offset - (off_t)sizeof bytes, 0);
	ssize_t length = pread(descriptor, bytes, (size_t)(offset - start), start);
	return crc32_z(0, bytes, (size_t)MAX(length, 0));
}

/* Returns how many bytes are done with. A line that fills the chunk is passed over. */
static off_t read_chunk(struct jit_map *map, int descriptor, char *chunk)
{
	ssize_t size = pread(descriptor, chunk, CHUNK_SIZE, map->bytes_read);
	char *line = chunk;
	for (char *end; size > 0 && (end = memchr(line, '\n', (size_t)(chunk + size - line)));
	     line = end + 1) {
		*end = '\0';
		add_line(map, line);
	}
	return line == chunk && size == CHUNK_SIZE ? size : line - chunk;
}

static void read_new_lines(struct jit_map *map, const struct image *image)
{
	AUTO_CLOSE int descriptor = origin_open(image->origin, image->path, REACH_TARGET);
	struct stat status;
	/* Anyone may write to /tmp, so only the target's own file is believed. */
	if (descriptor < 0 || fstat(descriptor, &status) < 0 ||
	    status.st_size > (off_t)MAX_MAP_SIZE ||
	    (image->origin && status.st_uid != image->origin->uid && status.st_uid != 0))
		return;

	/* The JVM writes the whole file anew each time. */
	if (checksum_before(descriptor, map->bytes_read) != map->tail_checksum) {
		map->entries.count = 0;
		map->bytes_read = 0;
		map->tail_checksum = 0;
	}
	if (status.st_size <= map->bytes_read)
		return;

	AUTO_FREE char *chunk = allocate(CHUNK_SIZE, 1);
	for (off_t done;
	     map->bytes_read < status.st_size && (done = read_chunk(map, descriptor, chunk));)
		map->bytes_read += done;
	map->tail_checksum = checksum_before(descriptor, map->bytes_read);
	ARRAY_SORT(map->entries, compare_leading_key);
}

uint32_t jit_map_find(struct jit_map *map, const struct image *image, uint64_t runtime_addr)
{
	if (now_ns() - map->read_at_ns > REREAD_NS) {
		read_new_lines(map, image);
		map->read_at_ns = now_ns();
	}

	uint32_t newest = NONE;
	uint32_t rank = ARRAY_RANK(map->entries, runtime_addr);
	for (uint32_t back = 1; back <= MIN(rank, MAX_OVERLAPS); back++) {
		const struct jit_entry *entry = &map->entries.items[rank - back];
		if (runtime_addr - entry->start >= map->largest)
			break;
		if (runtime_addr - entry->start < entry->size &&
		    (newest == NONE || entry->number > newest))
			newest = entry->number;
	}
	return newest;
}

void jit_map_deinit(struct jit_map *map)
{
	ARRAY_EACH (name, map->names)
		free(*name);
	ARRAY_FREE(map->names);
	ARRAY_FREE(map->entries);
}
