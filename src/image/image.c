#include "ptop/image/image.h"

#include "ptop/base/clock.h"
#include "ptop/base/file.h"
#include "ptop/image/cursor.h"
#include "ptop/profile/sample.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void image_set_init(struct image_set *set, char *const *debug_directories)
{
	*set = (struct image_set){.lock = PTHREAD_MUTEX_INITIALIZER,
	                          .debug_directories = debug_directories};
}

void image_set_deinit(struct image_set *set)
{
	ARRAY_EACH (image, set->images) {
		close_pointee(&(*image)->descriptor);
		ARRAY_FREE((*image)->segments);
		free((*image)->path);
		free(*image);
	}
	ARRAY_EACH (origin, set->origins) {
		close((*origin)->root);
		free(*origin);
	}
	ARRAY_FREE(set->images);
	ARRAY_FREE(set->origins);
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
		    same_place((*known)->root, origin.root)) {
			close(origin.root);
			return *known;
		}
	}
	return *ARRAY_PUSH(set->origins, duplicate(&origin, 1, sizeof origin));
}

static int64_t modified_ns(int descriptor)
{
	struct stat status;
	return fstat(descriptor, &status) < 0
	               ? 0
	               : status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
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

static const struct image *publish(struct image_set *set, struct image image)
{
	pthread_mutex_lock(&set->lock);
	image.module = MODULE_FIRST_MAPPED + set->images.count;
	const struct image *published =
	        *ARRAY_PUSH(set->images, duplicate(&image, 1, sizeof image));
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
	};
	read_headers(&image);
	return publish(set, image);
}

const struct image *image_set_add_jit(struct image_set *set, const struct origin *origin,
                                      const char *map_path)
{
	return publish(set, (struct image){.path = string_copy(map_path),
	                                   .descriptor = -1,
	                                   .origin = origin,
	                                   .is_jit = true});
}

const struct image *image_set_get(struct image_set *set, uint32_t module)
{
	pthread_mutex_lock(&set->lock);
	uint32_t index = module - MODULE_FIRST_MAPPED;
	const struct image *image = index < set->images.count ? set->images.items[index] : NULL;
	pthread_mutex_unlock(&set->lock);
	return image;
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
