#include "ptop/target/mappings.h"

#include "ptop/base/clock.h"
#include "ptop/base/file.h"
#include "ptop/base/text.h"
#include "ptop/image/sweep.h"
#include "ptop/target/memory.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define NOBODY 65534
#define DELETED " (deleted)"
#define MAX_COPIED_SIZE (512 * MIB)
#define SHORT_MAP 8
#define SHORT_LISTING (16 * KIB) /* each thread's stack adds two lines */
#define REREAD_NS (20 * MILLISECOND)
#define REST_PER_BYTE_NS 1000 /* so that rereading a long listing takes about 1% of a core */

/* Read anew for each new image, since a process can give up privilege or change its root. */
static bool read_origin(struct target *target, struct process *process)
{
	pid_t tid = process_live_tid(process);
	AUTO_FREE char *status = procfs_status(tid);
	AUTO_FREE char *root = string_format("/proc/%d/root", tid);
	struct origin origin = {.root = status ? open(root, O_PATH | O_CLOEXEC) : -1};
	if (origin.root < 0)
		return false;

	unsigned count;
	origin.uid = (uid_t)procfs_column(procfs_field(status, "Uid"), 3, &count);
	origin.gid = (gid_t)procfs_column(procfs_field(status, "Gid"), 3, &count);
	for (unsigned i = 0; i < LENGTH(origin.groups); i++) {
		origin.groups[i] = (gid_t)procfs_column(procfs_field(status, "Groups"), i, &count);
		origin.group_count = MIN(count, LENGTH(origin.groups));
	}
	process->origin = image_set_origin(target->images, origin);
	return true;
}

/* A process that has ended already most likely lived where its parent does. */
static const struct origin *likely_origin(struct target *target, const struct process *process)
{
	const struct process *parent = target_process(target, process->parent);
	return process->origin || !parent ? process->origin : parent->origin;
}

/* Who an ended process was is not known, so the paths in its file get their author's rights. */
static const struct origin *owner_origin(struct target *target, const struct origin *likely,
                                         int descriptor)
{
	struct stat status = {.st_uid = NOBODY};
	fstat(descriptor, &status);
	if (status.st_uid == 0 || status.st_uid == (likely ? likely->uid : geteuid()))
		return likely;
	int root = likely ? fcntl(likely->root, F_DUPFD_CLOEXEC, 0) : open("/", O_PATH | O_CLOEXEC);
	return image_set_origin(target->images,
	                        (struct origin){.root = root, .uid = status.st_uid, .gid = NOBODY});
}

static const struct image *find_jit(struct target *target, struct process *process)
{
	if (!process->jit) {
		AUTO_FREE char *path =
		        string_format("/tmp/perf-%d.map", procfs_inner_id(process->pid));
		read_origin(target, process);
		process->jit =
		        image_set_add_jit(target->images, likely_origin(target, process), path);
	}
	return process->jit;
}

/* Parses a line of /proc/PID/maps, and returns its permissions. */
static const char *parse_line(char *line, struct mapped_range *range)
{
	*range = (struct mapped_range){.start = strtoull(line, &line, 16)};
	if (strlen(line) < 16)
		return "----";
	range->end = strtoull(line + 1, &line, 16);
	const char *permissions = line + 1;
	range->file_offset = strtoull(line + 5, &line, 16);
	unsigned major = (unsigned)strtoul(line, &line, 16);
	range->device = makedev(major, (unsigned)strtoul(line + 1, &line, 16));
	range->inode = strtoull(line, &line, 10);
	range->path = line + strspn(line, " ");
	return permissions;
}

/* Rebuilds as much of a file as is mapped: code, unwind tables and build ID, but no sections. */
static int copy_from_memory(pid_t tid, const struct mapped_range *wanted)
{
	AUTO_FREE char *maps = file_read_text("/proc/%d/maps", tid);
	ARRAY(uint8_t) file = {0};
	struct mapped_range range;
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
		if (parse_line(line, &range)[0] != 'r' || range.inode != wanted->inode ||
		    range.device != wanted->device)
			continue;
		uint64_t end = range.file_offset + range.end - range.start;
		uint64_t start = MAX(range.file_offset, file.count);
		if (end > MAX_COPIED_SIZE || end <= start)
			continue;
		ARRAY_RESIZE(file, (uint32_t)end);
		target_memory_read(tid, range.start + start - range.file_offset, file.items + start,
		                   end - start);
	}

	int descriptor = -1;
	if (file.count > sizeof(Elf64_Ehdr) && memcmp(file.items, ELFMAG, SELFMAG) == 0) {
		bool wide = file.items[EI_CLASS] == ELFCLASS64;
		memset(file.items + (wide ? offsetof(Elf64_Ehdr, e_shoff)
		                          : offsetof(Elf32_Ehdr, e_shoff)),
		       0, wide ? 8 : 4);
		memset(file.items + (wide ? offsetof(Elf64_Ehdr, e_shnum)
		                          : offsetof(Elf32_Ehdr, e_shnum)),
		       0, 4);
		descriptor = memory_file_create(file.items, file.count);
	}
	ARRAY_FREE(file);
	return descriptor;
}

/* Takes over the descriptor, and returns it if it is the file that was mapped. */
static int keep_if_mapped(int descriptor, const struct mapped_range *range)
{
	struct stat status;
	if (descriptor >= 0 && fstat(descriptor, &status) == 0 && status.st_ino == range->inode) {
		/* A file made since the mapping may have been given the same inode number. */
		int64_t changed_ns = ns_from_timespec(status.st_mtim);
		if (!range->mapped_at_ns || changed_ns <= range->mapped_at_ns ||
		    changed_ns > clock_read_ns(CLOCK_REALTIME))
			return descriptor;
	}
	close_pointee(&descriptor);
	return -1;
}

static bool same_build(int left, int right)
{
	AUTO_ELF Elf *a = elf_file_open(left);
	AUTO_ELF Elf *b = elf_file_open(right);
	return elf_file_build_id(a).hex[0] &&
	       strcmp(elf_file_build_id(a).hex, elf_file_build_id(b).hex) == 0;
}

static int open_mapped(const struct origin *origin, pid_t tid, const struct mapped_range *range,
                       const char *path)
{
	AUTO_FREE char *link =
	        string_format("/proc/%d/map_files/%lx-%lx", tid, range->start, range->end);
	AUTO_FREE char *program = string_format("/proc/%d/exe", tid);
	int descriptor = keep_if_mapped(origin_open(origin, path, REACH_TARGET), range);
	if (descriptor < 0)
		descriptor = keep_if_mapped(origin_open(NULL, link, REACH_OUR_OWN), range);
	if (descriptor < 0)
		descriptor = keep_if_mapped(origin_open(NULL, program, REACH_OUR_OWN), range);
	if (descriptor < 0) /* under chroot, /proc gives the path from our root */
		descriptor = keep_if_mapped(origin_open(origin, path, REACH_OUR_ROOT), range);
	if (descriptor >= 0)
		return descriptor;

	/* Overlay file systems change inode numbers, and a reinstalled file has a new one. */
	int copy = copy_from_memory(tid, range);
	int named = origin_open(origin, path, REACH_TARGET);
	bool same = same_build(copy, named);
	close_pointee(same ? &copy : &named);
	return same ? named : copy;
}

/* Every 64-bit process has the vDSO that ptop has, which needs no permission to read. */
static int open_vdso(pid_t tid, const struct mapped_range *range)
{
	size_t size = MIN(range->end - range->start, MIB);
	const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (range->start > UINT32_MAX && own)
		return memory_file_create(own,
		                          own->e_shoff + (size_t)own->e_shnum * own->e_shentsize);

	AUTO_FREE void *bytes = allocate(size, 1);
	return memory_file_create(bytes, target_memory_read(tid, range->start, bytes, size));
}

static bool is_generated(const struct mapped_range *range)
{
	return range->path[0] != '/' || text_starts_with(range->path, "//anon") ||
	       text_starts_with(range->path, "/dev/zero") ||
	       text_starts_with(range->path, "/anon_hugepage");
}

static bool is_vdso(const struct mapped_range *range)
{
	return strcmp(range->path, "[vdso]") == 0;
}

/* Returns `former` when it is of the same file, or the file is still not to be had. */
static const struct image *open_image(struct target *target, struct process *process,
                                      const struct mapped_range *range, const struct image *former)
{
	size_t length =
	        strlen(range->path) - (text_ends_with(range->path, DELETED) ? strlen(DELETED) : 0);
	AUTO_FREE char *path = string_format("%.*s", (int)length, range->path);
	bool is_alive = read_origin(target, process);
	const struct origin *origin = likely_origin(target, process);
	pid_t tid = process_live_tid(process);
	int descriptor =
	        is_vdso(range) ? open_vdso(tid, range) : open_mapped(origin, tid, range, path);
	origin = is_alive ? origin : owner_origin(target, origin, descriptor);
	if (former && strcmp(former->path, path) == 0 &&
	    (image_set_revive(target->images, former, origin, descriptor) ||
	     (descriptor < 0 && !former->machine && !former->is_retired)))
		return former;
	return image_set_add_file(target->images, origin, path, descriptor);
}

static bool needs_opening(const struct image *image)
{
	return image->is_retired || image->descriptor < 0 || image_is_stale(image);
}

static const struct image *find_image(struct target *target, struct process *process,
                                      const struct mapped_range *range)
{
	if (!is_vdso(range) && is_generated(range))
		return find_jit(target, process);

	/* A mapping that is merely listed again keeps its image, whatever became of the file. */
	const struct image **known =
	        image_set_file_slot(target->images, range->device,
	                            is_vdso(range) ? range->start > UINT32_MAX : range->inode);
	const struct mapping *old = memory_map_find(&process->map, range->start);
	bool relisted = !range->mapped_at_ns && old && old->image == *known;
	if (!*known || (!relisted && needs_opening(*known)))
		*known = open_image(target, process, range, *known);
	sweep_spare_image(*known);
	/* Some runtimes generate code into a memfd. */
	return !(*known)->machine && text_starts_with(range->path, "/memfd:")
	               ? find_jit(target, process)
	               : *known;
}

static void retire_unmapped_images(struct target *target)
{
	if (!sweep_is_due(target->images))
		return;
	EACH_PROCESS (process, target) {
		sweep_spare_origin(process->origin);
		sweep_spare_image(process->jit);
		ARRAY_EACH (mapping, process->map.mappings)
			sweep_spare_image(mapping->image);
	}
	sweep_images(target->images);
}

static struct mapping make_mapping(struct target *target, struct process *process,
                                   const struct mapped_range *range)
{
	const struct image *image = find_image(target, process, range);
	return (struct mapping){
	        range->start, range->end,
	        image_bias(image, range->start, range->end - range->start, range->file_offset),
	        image};
}

void mappings_add(struct target *target, struct process *process, struct mapped_range range)
{
	retire_unmapped_images(target);
	if (range.start < range.end)
		memory_map_add(&process->map, make_mapping(target, process, &range));
}

void mappings_read(struct target *target, struct process *process)
{
	AUTO_FREE char *maps = file_read_text("/proc/%d/maps", process_live_tid(process));
	process->map_read_at_ns = now_ns();
	if (!maps || !*maps)
		return;

	process->map_listing_size = strlen(maps);
	retire_unmapped_images(target);
	struct memory_map map = {0};
	struct mapped_range range;
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));)
		if (parse_line(line, &range)[2] == 'x' && strcmp(range.path, "[vsyscall]") != 0)
			memory_map_add(&map, make_mapping(target, process, &range));
	ARRAY_FREE(process->map.mappings);
	process->map = map;
}

bool mappings_reread(struct target *target, struct process *process, int64_t now)
{
	/* A short map is cheap to read, and may have been read while the program was loading. */
	bool is_short = process->map.mappings.count <= SHORT_MAP &&
	                process->map_listing_size <= SHORT_LISTING;
	int64_t rest_ns = MAX(REREAD_NS, (int64_t)process->map_listing_size * REST_PER_BYTE_NS);
	if (!is_short && now - process->map_read_at_ns < rest_ns)
		return false;
	mappings_read(target, process);
	return true;
}
