/* Small conveniences over libelf and libdw. A handle belongs to one thread. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdbool.h>

#include "ptop/base/cursor.h"

struct build_id {
	char hex[129]; /* empty when there is none */
};

Elf *elf_file_open(int descriptor); /* NULL unless it is ELF; the descriptor must stay open */
void elf_file_close(Elf **elf);
#define AUTO_ELF __attribute__((cleanup(elf_file_close)))

/* Lets go of the pages read so far. They come back from the page cache when touched. */
void elf_file_release_pages(Elf *elf);

/* A section that has contents, or NULL. ".debug_x" also finds ".zdebug_x". */
Elf_Scn *elf_file_section(Elf *elf, const char *name);
struct bytes elf_file_bytes(Elf *elf, const char *name); /* decompressed; empty when missing */
/* The file's contents from an address to the end of its segment. */
struct bytes elf_file_bytes_at(Elf *elf, uint64_t elf_addr);
struct build_id elf_file_build_id(Elf *elf);
struct build_id build_id_from_bytes(struct bytes bytes);

/* Opens only the sections named in a NULL-terminated list, since libdw inflates all it sees. */
Dwarf *elf_file_dwarf(Elf *elf, const char *const *sections);

/* A file in memory with these contents, or -1. */
int memory_file_create(const void *bytes, size_t size);
