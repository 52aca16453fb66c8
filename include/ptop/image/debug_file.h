/* Finds the files on this machine that hold an image's debug info. Each is checked by build ID
 * or checksum. The functions return a descriptor, or -1. */
#pragma once

#include "ptop/image/image.h"

/* By build ID, then by .gnu_debuglink. */
int debug_file_open(const struct image *image, Elf *elf, char *const *directories);
/* The file that dwz shares between programs, named in `elf`, which was read from `descriptor`. */
int debug_file_open_shared(const struct image *image, Elf *elf, int descriptor,
                           char *const *directories);
struct build_id debug_file_shared_id(Elf *elf);
/* MiniDebugInfo: a compressed symbol table inside the image. */
int debug_file_open_embedded(Elf *elf);
/* A .dwo or .dwp file, by the path that the compiler recorded or beside the image. */
int debug_file_open_split(const struct image *image, const char *path, char *const *directories);
