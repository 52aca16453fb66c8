#include "ptop/image/debug_file.h"

#include "ptop/base/cursor.h"
#include "ptop/base/file.h"
#include "ptop/base/text.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <lzma.h>
#include <unistd.h>
#include <zlib.h>

#define SYSTEM_DIRECTORY "/usr/lib/debug"
#define MAX_CHECKSUMMED_SIZE (4096 * MIB) /* a sparse file could take hours */
#define MAX_EMBEDDED_SIZE (128 * MIB)

struct search {
	const struct image *image;
	char *const *directories;
	struct build_id build_id;
	const GElf_Word *checksum; /* used when there is no build ID; NULL accepts any file */
	int found;
};

/* DWARF 5's form of the link to a shared file. Both ends hold the same checksum. */
static const char *read_supplement(Elf *elf, bool is_shared_file, struct build_id *id)
{
	struct cursor link = cursor_at(elf_file_bytes(elf, ".debug_sup"), 2);
	if (cursor_number(&link, 1) != is_shared_file)
		link = (struct cursor){0};
	const char *path = cursor_string(&link);
	*id = build_id_from_bytes(cursor_take(&link, cursor_uleb(&link)));
	return path;
}

static struct build_id identity(Elf *elf)
{
	struct build_id id;
	read_supplement(elf, true, &id);
	return id.hex[0] ? id : elf_file_build_id(elf);
}

static bool is_wanted(const struct search *search, int descriptor)
{
	AUTO_ELF Elf *elf = elf_file_open(descriptor);
	if (!elf)
		return false;
	if (search->build_id.hex[0])
		return strcmp(identity(elf).hex, search->build_id.hex) == 0 &&
		       (elf_file_section(elf, ".debug_info") ||
		        elf_file_section(elf, ".debug_str") || elf_file_section(elf, ".symtab"));

	size_t size = 0;
	const char *bytes = elf_rawfile(elf, &size);
	return !search->checksum || (size <= MAX_CHECKSUMMED_SIZE &&
	                             crc32_z(0, (const Bytef *)bytes, size) == *search->checksum);
}

/* Takes over the path. */
static void try_path(struct search *search, enum reach reach, char *path)
{
	if (search->found < 0) {
		int descriptor = origin_open(search->image->origin, path, reach);
		if (is_wanted(search, descriptor))
			search->found = descriptor;
		else
			close_pointee(&descriptor);
	}
	free(path);
}

static void try_user_directories(struct search *search, const char *name)
{
	for (char *const *directory = search->directories; directory && *directory; directory++)
		try_path(search, REACH_OUR_OWN, string_format("%s/%s", *directory, name));
}

static void try_build_id(struct search *search)
{
	const char *hex = search->build_id.hex;
	if (!hex[0])
		return;
	AUTO_FREE char *name = string_format(".build-id/%.2s/%s.debug", hex, hex + 2);
	try_user_directories(search, name);
	try_path(search, REACH_TARGET, string_format(SYSTEM_DIRECTORY "/%s", name));
	try_path(search, REACH_OUR_ROOT, string_format(SYSTEM_DIRECTORY "/%s", name));
}

static char *beside(const char *path, const char *name)
{
	return string_format("%.*s%s", (int)(text_basename(path) - path), path, name);
}

int debug_file_open(const struct image *image, Elf *elf, char *const *directories)
{
	GElf_Word checksum = 0;
	struct search search = {image, directories, image->build_id, &checksum, -1};
	try_build_id(&search);

	const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &checksum) : NULL;
	if (link) {
		AUTO_FREE char *hidden = string_format(".debug/%s", link);
		AUTO_FREE char *adjacent = beside(image->path, link);
		try_user_directories(&search, text_basename(link));
		try_path(&search, REACH_TARGET, string_copy(adjacent));
		try_path(&search, REACH_TARGET, beside(image->path, hidden));
		try_path(&search, REACH_TARGET, string_format(SYSTEM_DIRECTORY "%s", adjacent));
	}
	if (image->build_id.hex[0]) {
		AUTO_FREE char *suffixed = string_format("%s.debug", text_basename(image->path));
		try_user_directories(&search, suffixed);
		try_user_directories(&search, text_basename(image->path));
	}
	return search.found;
}

static const char *read_shared_link(Elf *elf, struct build_id *id)
{
	struct cursor link = cursor_at(elf_file_bytes(elf, ".gnu_debugaltlink"), 0);
	const char *path = cursor_string(&link);
	*id = build_id_from_bytes(cursor_take(&link, link.left));
	return id->hex[0] ? path : read_supplement(elf, false, id);
}

struct build_id debug_file_shared_id(Elf *elf)
{
	struct build_id id;
	read_shared_link(elf, &id);
	return id;
}

int debug_file_open_shared(const struct image *image, Elf *elf, int descriptor,
                           char *const *directories)
{
	struct search search = {.image = image, .directories = directories, .found = -1};
	const char *path = read_shared_link(elf, &search.build_id);
	if (!search.build_id.hex[0])
		return -1;

	AUTO_FREE char *link = string_format("/proc/self/fd/%d", descriptor);
	char holder[PATH_MAX] = "";
	if (*path != '/' && readlink(link, holder, sizeof holder - 1) < 0)
		holder[0] = '\0';
	try_build_id(&search);
	try_user_directories(&search, text_basename(path));
	try_path(&search, REACH_TARGET, beside(holder, path));
	try_path(&search, REACH_OUR_ROOT, beside(holder, path));
	try_path(&search, REACH_TARGET, beside(image->path, text_basename(path)));
	return search.found;
}

int debug_file_open_embedded(Elf *elf)
{
	struct bytes packed = elf_file_bytes(elf, ".gnu_debugdata");
	if (!packed.size)
		return -1;

	AUTO_FREE uint8_t *unpacked =
	        allocate(MAX_EMBEDDED_SIZE, 1); /* only what is used is touched */
	uint64_t memory_limit = MAX_EMBEDDED_SIZE;
	size_t consumed = 0, size = 0;
	lzma_ret result =
	        lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.start, &consumed,
	                                  packed.size, unpacked, &size, MAX_EMBEDDED_SIZE);
	return result == LZMA_OK ? memory_file_create(unpacked, size) : -1;
}

int debug_file_open_split(const struct image *image, const char *path, char *const *directories)
{
	struct search search = {.image = image, .directories = directories, .found = -1};
	try_user_directories(&search, text_basename(path));
	try_path(&search, REACH_TARGET, string_copy(path));
	try_path(&search, REACH_TARGET, beside(image->path, text_basename(path)));
	return search.found;
}
