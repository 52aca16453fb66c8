#include "ptop/image/elf_file.h"

#include "ptop/base/file.h"
#include "ptop/base/text.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_SEGMENTS 64 /* they are searched for each instruction that is followed */

Elf *elf_file_open(int descriptor)
{
	elf_version(EV_CURRENT);
	Elf *elf = descriptor < 0 ? NULL : elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
	GElf_Ehdr header;
	if (elf && (!gelf_getehdr(elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB))
		elf_file_close(&elf);
	return elf;
}

void elf_file_close(Elf **elf)
{
	elf_end(*elf);
	*elf = NULL;
}

void elf_file_release_pages(Elf *elf)
{
	/* On memory that libelf read rather than mapped, this fails: it is not page-aligned. */
	size_t size = 0;
	char *file = elf_rawfile(elf, &size);
	if (file)
		madvise(file, size, MADV_DONTNEED);
}

static const char *section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	size_t names;
	if (elf_getshdrstrndx(elf, &names) < 0 || !gelf_getshdr(section, header))
		return "";
	const char *name = elf_strptr(elf, names, header->sh_name);
	return name ? name : "";
}

static bool is_named(const char *actual, const char *name)
{
	return text_starts_with(actual, ".zdebug") ? strcmp(actual + 2, name + 1) == 0
	                                           : strcmp(actual, name) == 0;
}

Elf_Scn *elf_file_section(Elf *elf, const char *name)
{
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		GElf_Shdr header = {0};
		if (is_named(section_name(elf, section, &header), name) &&
		    header.sh_type != SHT_NOBITS)
			return section;
	}
	return NULL;
}

struct bytes elf_file_bytes(Elf *elf, const char *name)
{
	Elf_Scn *section = elf_file_section(elf, name);
	GElf_Shdr header = {0};
	if (!section)
		return (struct bytes){0};
	if (text_starts_with(section_name(elf, section, &header), ".zdebug"))
		elf_compress_gnu(section, 0, 0);
	if (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0)
		return (struct bytes){0};

	Elf_Data *data = elf_getdata(section, NULL);
	return data && data->d_buf ? (struct bytes){data->d_buf, data->d_size} : (struct bytes){0};
}

struct bytes elf_file_bytes_at(Elf *elf, uint64_t elf_addr)
{
	size_t file_size = 0;
	const uint8_t *file = (const uint8_t *)elf_rawfile(elf, &file_size);
	GElf_Phdr segment;
	for (int i = 0; file && i < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		uint64_t into = elf_addr - segment.p_vaddr;
		if (segment.p_type == PT_LOAD && into < segment.p_filesz &&
		    segment.p_offset < file_size &&
		    segment.p_filesz <= file_size - segment.p_offset)
			return (struct bytes){file + segment.p_offset + into,
			                      segment.p_filesz - into};
	}
	return (struct bytes){0};
}

struct build_id build_id_from_bytes(struct bytes bytes)
{
	struct build_id id = {0};
	for (size_t i = 0; i < bytes.size && 2 * i + 2 < sizeof id.hex; i++)
		snprintf(id.hex + 2 * i, 3, "%02x", bytes.start[i]);
	return id;
}

struct build_id elf_file_build_id(Elf *elf)
{
	const void *start = NULL;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &start) : 0;
	return build_id_from_bytes((struct bytes){start, size > 0 ? (size_t)size : 0});
}

static bool is_listed(const char *name, const char *const *list)
{
	for (; *list; list++)
		if (is_named(name, *list))
			return true;
	return false;
}

Dwarf *elf_file_dwarf(Elf *elf, const char *const *sections)
{
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		GElf_Shdr header = {0};
		const char *name = section_name(elf, section, &header);
		/* Without the link, libdw opens no path of the file's choosing. */
		bool hidden = strstr(name, "debug_") || strcmp(name, ".gnu_debugaltlink") == 0;
		if (hidden && !is_listed(name, sections)) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
	return elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
}

int memory_file_create(const void *bytes, size_t size)
{
	int descriptor = memfd_create("ptop", MFD_CLOEXEC);
	if (descriptor < 0 || file_write_all(descriptor, bytes, size))
		return descriptor;
	close(descriptor);
	return -1;
}
