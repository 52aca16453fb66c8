#include "ptop/symbol/jit_map.h"

#include "ptop/base/clock.h"
#include "ptop/base/file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define REREAD_NS (20 * MILLISECOND)
#define MAX_UNREAD_SIZE (512 * MIB)
#define CHUNK_SIZE (256 * KIB)

static void add_line(struct jit_map *map, char *line)
{
	char *size_text, *name;
	uint64_t start = strtoull(line, &size_text, 16);
	uint64_t size = strtoull(size_text, &name, 16);
	name += strspn(name, " \t");
	if (size_text == line || !size || !*name)
		return;
	size_t length = MIN(strcspn(name, "\r"), 4 * KIB);
	struct jit_name *kept = allocate(1, sizeof *kept + length + 1);
	kept->holders = 1;
	kept->function = NONE;
	memcpy(kept->text, name, length);
	ARRAY_PUSH(map->ranges, {start, start + MIN(size, UINT64_MAX - start), kept});
}

static void forget_ranges(struct jit_map *map)
{
	ARRAY_EACH (range, map->ranges)
		if (--range->name->holders == 0)
			free(range->name);
	ARRAY_FREE(map->ranges);
}

/* Cuts the ranges where any begins or ends. The pieces have no names yet. */
static struct jit_map cut_into_pieces(const struct jit_map *map)
{
	struct jit_map cut = {0};
	ARRAY_EACH (range, map->ranges) {
		ARRAY_PUSH(cut.ranges, {.start = range->start});
		ARRAY_PUSH(cut.ranges, {.start = range->end});
	}
	ARRAY_SORT(cut.ranges, compare_leading_key);
	for (uint32_t i = 0; i < cut.ranges.count; i++)
		cut.ranges.items[i].end = cut.ranges.items[MIN(i + 1, cut.ranges.count - 1)].start;
	return cut;
}

/* `skips` holds for each named piece a distance over named pieces, which grows as it is used. */
static uint32_t next_unnamed(uint32_t *skips, uint32_t piece)
{
	for (; skips[piece]; piece += skips[piece])
		skips[piece] += skips[piece + skips[piece]];
	return piece;
}

/* The ranges come in order of age. Each piece goes to the newest that covers it. */
static void settle_overlaps(struct jit_map *map)
{
	struct jit_map cut = cut_into_pieces(map);
	struct jit_range *pieces = cut.ranges.items;
	AUTO_FREE uint32_t *skips = allocate(cut.ranges.count + 1, sizeof *skips);
	for (uint32_t i = map->ranges.count; pieces && i-- > 0;) {
		const struct jit_range *range = &map->ranges.items[i];
		uint32_t piece = ARRAY_RANK(cut.ranges, range->start) - 1;
		while (piece = next_unnamed(skips, piece), pieces[piece].start < range->end) {
			skips[piece] = 1;
			if (pieces[piece].start < pieces[piece].end) {
				pieces[piece].name = range->name;
				range->name->holders++;
			}
		}
	}
	forget_ranges(map);
	ARRAY_EACH (piece, cut.ranges)
		if (piece->name)
			ARRAY_PUSH(map->ranges, *piece);
	ARRAY_FREE(cut.ranges);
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
	AUTO_CLOSE int descriptor = origin_open(image->origin, image->map_path, REACH_TARGET);
	struct stat status;
	/* Anyone may write to /tmp, so only the target's own file is believed. */
	if (descriptor < 0 || fstat(descriptor, &status) < 0 ||
	    (image->origin && status.st_uid != image->origin->uid && status.st_uid != 0))
		return;

	/* The JVM writes the whole file anew each time. */
	bool is_too_long = status.st_size - map->bytes_read > (off_t)MAX_UNREAD_SIZE;
	if (is_too_long || checksum_before(descriptor, map->bytes_read) != map->tail_checksum) {
		forget_ranges(map);
		map->bytes_read = 0;
		map->tail_checksum = 0;
	}
	if (is_too_long || status.st_size <= map->bytes_read)
		return;

	AUTO_FREE char *chunk = allocate(CHUNK_SIZE, 1);
	for (off_t done;
	     map->bytes_read < status.st_size && (done = read_chunk(map, descriptor, chunk));)
		map->bytes_read += done;
	map->tail_checksum = checksum_before(descriptor, map->bytes_read);
	settle_overlaps(map);
}

struct jit_name *jit_map_find(struct jit_map *map, const struct image *image, uint64_t runtime_addr)
{
	if (now_ns() - map->read_at_ns > REREAD_NS) {
		read_new_lines(map, image);
		map->read_at_ns = now_ns();
	}

	uint32_t rank = ARRAY_RANK(map->ranges, runtime_addr);
	const struct jit_range *range = rank ? &map->ranges.items[rank - 1] : NULL;
	return range && runtime_addr < range->end ? range->name : NULL;
}

void jit_map_deinit(struct jit_map *map)
{
	forget_ranges(map);
}
