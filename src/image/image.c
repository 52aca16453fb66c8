#include "ptop/image/image.h"

#include "ptop/base/bell.h"
#include "ptop/base/clock.h"
#include "ptop/base/cursor.h"
#include "ptop/base/file.h"
#include "ptop/base/text.h"
#include "ptop/profile/sample.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void image_set_init(struct image_set *set, char *const *debug_directories)
{
	*set = (struct image_set){.lock = PTHREAD_MUTEX_INITIALIZER,
	                          .retired_bell = bell_create(),
	                          .debug_directories = debug_directories};
}

static void close_file(struct image *image)
{
	close_pointee(&(int){atomic_exchange(&image->descriptor, -1)});
}

void image_set_deinit(struct image_set *set)
{
	ARRAY_EACH (image, set->images) {
		close_file(*image);
		ARRAY_FREE((*image)->segments);
		free((*image)->path);
		free((*image)->map_path);
		free(*image);
	}
	ARRAY_EACH (origin, set->origins) {
		origin_close(*origin);
		free(*origin);
	}
	ARRAY_EACH (origin, set->closed_origins)
		free(*origin);
	ARRAY_FREE(set->images);
	ARRAY_FREE(set->retired.images);
	ARRAY_FREE(set->current.images);
	ARRAY_FREE(set->closing.images);
	ARRAY_FREE(set->closed_jit.images);
	ARRAY_FREE(set->origins);
	ARRAY_FREE(set->closed_origins);
	ARRAY_FREE(set->files);
	pool_deinit(&set->file_keys);
	if (set->retired_bell) /* an all-zero set has none */
		close(set->retired_bell);
}

static bool same_place(int left, int right)
{
	struct statx a = {0}, b = {0};
	statx(left, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &a);
	statx(right, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &b);
	return a.stx_ino == b.stx_ino && a.stx_mnt_id == b.stx_mnt_id &&
	       a.stx_dev_minor == b.stx_dev_minor;
}

const struct origin *image_set_origin(struct image_set *set, struct origin origin)
{
	ARRAY_EACH (known, set->origins) {
		if ((*known)->uid == origin.uid && (*known)->gid == origin.gid &&
		    (*known)->group_count == origin.group_count &&
		    memcmp((*known)->groups, origin.groups,
		           origin.group_count * sizeof *origin.groups) == 0 &&
		    same_place((*known)->root, origin.root)) {
			close(origin.root);
			return *known;
		}
	}
	set->opened_since_sweep++;
	return *ARRAY_PUSH(set->origins, duplicate(&origin, 1, sizeof origin));
}

static int64_t modified_ns(int descriptor)
{
	struct stat status;
	return fstat(descriptor, &status) < 0 ? 0 : ns_from_timespec(status.st_mtim);
}

static int64_t file_size(int descriptor)
{
	struct stat status;
	return fstat(descriptor, &status) < 0 ? 0 : status.st_size;
}

/* The start of the build ID, or failing that a word from the middle of the code. */
static void take_fingerprint(struct image *image, Elf *elf)
{
	GElf_Shdr note;
	if (gelf_getshdr(elf_file_section(elf, ".note.gnu.build-id"), &note))
		image->fingerprint_elf_addr = note.sh_addr + sizeof(GElf_Nhdr) + sizeof "GNU";
	else if (image->segments.count)
		image->fingerprint_elf_addr =
		        image->segments.items->elf_addr + image->segments.items->file_size / 2;
	image->fingerprint =
	        bytes_number(elf_file_bytes_at(elf, image->fingerprint_elf_addr), 0, 8);
}

static void read_headers(struct image *image)
{
	AUTO_ELF Elf *elf = elf_file_open(image->descriptor);
	GElf_Ehdr header;
	if (!elf || !gelf_getehdr(elf, &header))
		return;
	image->machine = header.e_machine;
	image->entry_elf_addr = header.e_entry;
	image->build_id = elf_file_build_id(elf);
	image->is_program = header.e_entry && !strstr(image->path, ".so") && image->path[0] == '/';

	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		image->end_elf_addr = MAX(image->end_elf_addr, segment.p_vaddr + segment.p_memsz);
		if (segment.p_flags & PF_X)
			ARRAY_PUSH(image->segments,
			           {segment.p_offset, segment.p_filesz, segment.p_vaddr});
	}
	take_fingerprint(image, elf);
}

static void make_current(struct image_set *set, struct image *image)
{
	image->is_retired = false;
	image->is_used = true;
	ARRAY_PUSH(set->current.images, image);
	set->opened_since_sweep++;
}

static const struct image *publish(struct image_set *set, struct image image)
{
	image.module = MODULE_FIRST_MAPPED + set->images.count;
	image.holders = 1;
	struct image *published = duplicate(&image, 1, sizeof image);
	make_current(set, published);
	pthread_mutex_lock(&set->lock);
	ARRAY_PUSH(set->images, published);
	pthread_mutex_unlock(&set->lock);
	return published;
}

const struct image *image_set_add_file(struct image_set *set, const struct origin *origin,
                                       const char *path, int descriptor)
{
	struct image image = {
	        .path = string_copy(path),
	        .descriptor = descriptor,
	        .origin = origin,
	        .modified_ns = modified_ns(descriptor),
	        .size = file_size(descriptor),
	};
	read_headers(&image);
	return publish(set, image);
}

const struct image *image_set_add_jit(struct image_set *set, const struct origin *origin,
                                      const char *map_path)
{
	if (!set->closed_jit.images.count)
		return publish(set, (struct image){.path = string_copy("[JIT]"),
		                                   .map_path = string_copy(map_path),
		                                   .descriptor = -1,
		                                   .origin = origin,
		                                   .is_jit = true});

	struct image *image = set->closed_jit.images.items[--set->closed_jit.images.count];
	pthread_mutex_lock(&set->lock);
	free(image->map_path);
	image->map_path = string_copy(map_path);
	image->origin = origin;
	image->holders = 1;
	pthread_mutex_unlock(&set->lock);
	make_current(set, image);
	return image;
}

const struct image *image_set_get(struct image_set *set, uint32_t module)
{
	pthread_mutex_lock(&set->lock);
	uint32_t index = module - MODULE_FIRST_MAPPED;
	const struct image *image = index < set->images.count ? set->images.items[index] : NULL;
	pthread_mutex_unlock(&set->lock);
	return image;
}

bool image_set_hold(struct image_set *set, const struct image *image)
{
	pthread_mutex_lock(&set->lock);
	bool is_open = image->holders > 0;
	((struct image *)image)->holders += is_open;
	pthread_mutex_unlock(&set->lock);
	return is_open;
}

void image_set_release(struct image_set *set, const struct image *image)
{
	struct image *own = (struct image *)image;
	pthread_mutex_lock(&set->lock);
	if (--own->holders == 0)
		close_file(own);
	pthread_mutex_unlock(&set->lock);
}

/* Inode numbers are used again, and some tools give every file one date. */
static bool is_same_file(const struct image *image, int descriptor)
{
	AUTO_ELF Elf *elf = elf_file_open(descriptor);
	return file_size(descriptor) == image->size &&
	       strcmp(elf_file_build_id(elf).hex, image->build_id.hex) == 0 &&
	       (image->build_id.hex[0] ||
	        (modified_ns(descriptor) == image->modified_ns &&
	         bytes_number(elf_file_bytes_at(elf, image->fingerprint_elf_addr), 0, 8) ==
	                 image->fingerprint));
}

bool image_set_revive(struct image_set *set, const struct image *image, const struct origin *origin,
                      int descriptor)
{
	if (!image->is_retired || !is_same_file(image, descriptor))
		return false;
	struct image *own = (struct image *)image;
	pthread_mutex_lock(&set->lock);
	if (own->holders++ == 0) {
		own->descriptor = descriptor;
		own->origin = origin;
	} else {
		close_pointee(&descriptor);
	}
	pthread_mutex_unlock(&set->lock);
	make_current(set, own);
	return true;
}

const struct image **image_set_file_slot(struct image_set *set, uint64_t device, uint64_t inode)
{
	uint64_t key[] = {device, inode};
	return ARRAY_SLOT(set->files, pool_number(pool_bytes(&set->file_keys, key, sizeof key)));
}

bool image_is_stale(const struct image *image)
{
	if (modified_ns(image->descriptor) == image->modified_ns)
		return false;
	AUTO_ELF Elf *elf = elf_file_open(image->descriptor);
	return !image->build_id.hex[0] ||
	       strcmp(elf_file_build_id(elf).hex, image->build_id.hex) != 0;
}

uint64_t image_bias(const struct image *image, uint64_t runtime_addr, uint64_t size,
                    uint64_t file_offset)
{
	ARRAY_EACH (segment, image->segments)
		if (segment->file_offset < file_offset + size &&
		    file_offset < segment->file_offset + segment->file_size)
			return runtime_addr - file_offset + segment->file_offset -
			       segment->elf_addr;
	return image->is_jit ? 0 : runtime_addr - file_offset;
}

bool image_is_loader(const struct image *image)
{
	const char *name = text_basename(image->path);
	return (text_starts_with(name, "ld-") || text_starts_with(name, "ld.")) &&
	       strstr(name, ".so");
}

uint64_t image_file_offset(const struct image *image, uint64_t elf_addr)
{
	ARRAY_EACH (segment, image->segments)
		if (elf_addr - segment->elf_addr < segment->file_size)
			return elf_addr - segment->elf_addr + segment->file_offset;
	return UINT64_MAX;
}
