/* Reads the histograms and arcs of a gmon file, and names them from its program. */
#include "ptop/base/cursor.h"
#include "ptop/base/text.h"
#include "ptop/format/call_graph.h"
#include "ptop/format/gmon_layout.h"

#include <errno.h>
#include <stdio.h>
#include <sys/gmon_out.h>

#define PROFIL_SCALE_ONE 65536
#define CALL_OPCODE 0xe8
#define CALL_SIZE 5

struct gmon {
	struct import *import;
	const struct image *image;
	Elf *elf;
	struct cursor cursor;
	unsigned word_size;
	bool own;                  /* ptop wrote it: ticks are not samples, nor arcs calls */
	struct interner addresses; /* numbered as the locations are */
	struct call_graph graph;
};

static bool is_code(const struct gmon *gmon, uint64_t elf_addr)
{
	return image_file_offset(gmon->image, elf_addr) != UINT64_MAX;
}

static uint32_t locate(struct gmon *gmon, uint64_t elf_addr)
{
	struct resolver *resolver = gmon->import->resolver;
	bool inside = is_code(gmon, elf_addr);
	uint32_t location = interner_add(&gmon->addresses, inside ? elf_addr : UINT64_MAX);
	if (location < gmon->import->catalog->locations.count)
		return location;

	resolver_add_location(resolver, inside ? (struct address){elf_addr, gmon->image->module}
	                                       : (struct address){MARKER_UNKNOWN, MODULE_MARKERS});
	resolver_detail(resolver, location);
	if (!inside)
		ARRAY_LAST(gmon->import->catalog->functions).note =
		        "Time outside the program. The .pb.gz file of the same run names it.";
	return location;
}

static uint64_t find_text_end(Elf *elf)
{
	Elf_Scn *table = elf_file_section(elf, ".symtab");
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Data *data = gelf_getshdr(table, &header) ? elf_getdata(table, NULL) : NULL;
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
		if (name && strcmp(name, "etext") == 0)
			return symbol.st_value;
	}
	return 0;
}

/* gmon has no build ID, but a -pg program's histogram ends where its code does. */
static bool check_build(struct gmon *gmon, uint64_t high)
{
	uint64_t end = find_text_end(gmon->elf);
	if (gmon->own || (end ? roundup(end, UINT64_C(4)) == high : is_code(gmon, high - 4)))
		return true;
	fail(gmon->import->why, 0, "%s was not written by this build of %s", gmon->import->path,
	     gmon->image->path);
	return suggest(gmon->import->why, "name the program that wrote it, or run this one again");
}

struct histogram {
	uint64_t low, high;
	uint32_t count, rate;
	uint32_t scale; /* as glibc gives it to profil(3), rounding included */
};

static uint64_t bin_start(const struct histogram *histogram, uint64_t bin)
{
	return histogram->low + 2 * howmany(bin * PROFIL_SCALE_ONE, histogram->scale);
}

/* A bin's first byte may be the tail of an instruction that is counted in the bin before, but its
 * last belongs to one that starts in it, or to the padding after a function. */
static uint32_t locate_bin(struct gmon *gmon, const struct histogram *histogram, uint32_t bin)
{
	uint64_t last = bin_start(histogram, bin + 1) - 1;
	uint32_t number = locate(gmon, last);
	const struct location *location = &gmon->import->catalog->locations.items[number];
	return last - location->symbol_addr < location->symbol_size
	               ? number
	               : locate(gmon, bin_start(histogram, bin));
}

static bool read_dimension(struct gmon *gmon)
{
	char dimension[16] = "";
	struct bytes bytes = cursor_take(&gmon->cursor, sizeof dimension);
	if (bytes.start)
		memcpy(dimension, bytes.start, sizeof dimension - 1);
	struct run_info *run = &gmon->import->snapshot->run;
	if (strcmp(dimension, "seconds") != 0)
		text_copy(run->unit, sizeof run->unit, dimension);
	return !run->unit[0];
}

static bool read_histogram(struct gmon *gmon)
{
	struct histogram histogram = {.low = cursor_number(&gmon->cursor, gmon->word_size)};
	histogram.high = cursor_number(&gmon->cursor, gmon->word_size);
	histogram.count = (uint32_t)cursor_number(&gmon->cursor, 4);
	histogram.rate = (uint32_t)cursor_number(&gmon->cursor, 4);
	bool is_time = read_dimension(gmon);
	struct bytes bins = cursor_take(&gmon->cursor, 2 * (uint64_t)histogram.count);
	float density = (float)bins.size / (float)MAX(histogram.high - histogram.low, 1);
	histogram.scale = (uint32_t)(MIN(density, 1) * PROFIL_SCALE_ONE);
	if (!histogram.scale || !histogram.rate || histogram.high <= histogram.low)
		return import_damaged(gmon->import, "a histogram is not valid for that program");
	if (!check_build(gmon, histogram.high))
		return false;

	double tick = (is_time ? 1e9 : 1) / histogram.rate;
	gmon->import->snapshot->run.rate_hz = gmon->own ? 0 : histogram.rate;
	for (uint32_t bin = 0; bin < histogram.count; bin++) {
		uint32_t ticks = (uint32_t)bytes_number(bins, 2 * (uint64_t)bin, 2);
		uint32_t samples = gmon->own ? 0 : ticks;
		if (ticks)
			call_graph_add_cost(&gmon->graph, locate_bin(gmon, &histogram, bin),
			                    (struct cost){ticks * tick, samples * tick * tick},
			                    samples);
	}
	return true;
}

/* glibc rounds a return address down to two words, which may reach into another line. */
static uint64_t find_call(const struct gmon *gmon, uint64_t from, uint64_t callee_addr)
{
	for (uint64_t after = from; !gmon->own && after - from < 2 * gmon->word_size; after++) {
		struct bytes code = elf_file_bytes_at(gmon->elf, after - CALL_SIZE);
		int32_t distance = (int32_t)bytes_number(code, 1, 4);
		if (bytes_number(code, 0, 1) == CALL_OPCODE &&
		    after + (uint64_t)distance == callee_addr)
			return after - 1;
	}
	return from;
}

static bool read_arc(struct gmon *gmon)
{
	uint64_t from = cursor_number(&gmon->cursor, gmon->word_size);
	uint64_t to = cursor_number(&gmon->cursor, gmon->word_size);
	uint32_t count = (uint32_t)cursor_number(&gmon->cursor, 4);
	if (gmon->graph.arcs.count == IMPORT_MAX_RECORDS)
		return import_exceeds(gmon->import, IMPORT_MAX_RECORDS, "arcs");
	if (!count || !is_code(gmon, to) || !is_code(gmon, from))
		return true;

	struct catalog *catalog = gmon->import->catalog;
	uint32_t entry = locate(gmon, to);
	uint32_t callee = location_frames(catalog, entry)->function;
	uint64_t site = find_call(gmon, from, catalog->locations.items[entry].symbol_addr);
	ARRAY_PUSH(gmon->graph.arcs, {callee, locate(gmon, site), count});
	catalog->functions.items[callee].calls += gmon->own ? 0 : count;
	return true;
}

static bool read_record(struct gmon *gmon)
{
	switch (cursor_number(&gmon->cursor, 1)) {
	case GMON_TAG_TIME_HIST:
		return read_histogram(gmon);
	case GMON_TAG_CG_ARC:
		return read_arc(gmon);
	case GMON_TAG_BB_COUNT:
		cursor_take(&gmon->cursor, cursor_number(&gmon->cursor, 4) * 2 * gmon->word_size);
		return true;
	default:
		return import_damaged(gmon->import, "it has a record of no known kind");
	}
}

static bool read_records(struct gmon *gmon)
{
	while (gmon->cursor.left)
		if (!read_record(gmon))
			return false;
	return !gmon->cursor.overrun || import_damaged(gmon->import, "it ends within a record");
}

static bool open_program(struct gmon *gmon, const char *program)
{
	struct import *import = gmon->import;
	AUTO_FREE char *path = realpath(program, NULL);
	int descriptor = path ? origin_open(NULL, path, REACH_OUR_OWN) : -1;
	int error = descriptor < 0 ? errno : 0;
	if (descriptor >= 0) {
		gmon->image = image_set_add_file(import->resolver->images, NULL, path, descriptor);
		gmon->elf = elf_file_open(descriptor);
	}
	if (!gmon->elf) {
		fail(import->why, error, "cannot read %s as an ELF program", program);
		return suggest(import->why, "name the program that wrote %s, and then that file",
		               import->path);
	}
	gmon->word_size = gelf_getclass(gmon->elf) == ELFCLASS32 ? 4 : 8;
	resolver_pin(import->resolver, (struct address){.module = gmon->image->module});
	return true;
}

static bool read_header(struct gmon *gmon)
{
	struct import *import = gmon->import;
	struct gmon_hdr header = {0};
	struct bytes bytes = cursor_take(&gmon->cursor, sizeof header);
	if (bytes.start)
		memcpy(&header, bytes.start, sizeof header);
	gmon->own = memcmp(header.spare, GMON_OWN_MARK, sizeof GMON_OWN_MARK) == 0;
	if (memcmp(header.cookie, GMON_MAGIC, sizeof header.cookie) == 0 &&
	    header.version[0] == GMON_VERSION)
		return true;
	fail(import->why, 0, "%s is not a gmon file", import->path);
	return suggest(import->why, "to run a program with arguments, put -- before it; to "
	                            "compare two profiles, use --baseline");
}

static void describe_run(struct gmon *gmon, const char *program)
{
	struct import *import = gmon->import;
	struct run_info *run = &import->snapshot->run;
	snprintf(run->command, sizeof run->command, "%s", program);
	strcpy(run->backend, "gmon");
	import_thread(import, &(struct thread_label){0});

	struct module *module = &import->catalog->modules.items[gmon->image->module];
	AUTO_FREE char *hint = string_format(
	        "gmon holds no stacks, so totals are estimates: each function's time is shared "
	        "among its callers by their counts.%s%s%s",
	        gmon->own ? "" : " Time in shared libraries and the kernel is not in the file.",
	        module->hint ? " " : "", module->hint ? module->hint : "");
	module->hint = namebook_text(&import->resolver->book, hint);
}

bool gmon_read(struct import *import, struct bytes bytes, const char *program)
{
	struct gmon gmon = {.import = import, .cursor = cursor_at(bytes, 0)};
	bool read = read_header(&gmon) && open_program(&gmon, program) && read_records(&gmon) &&
	            call_graph_import(&gmon.graph, import);
	if (read)
		describe_run(&gmon, program);
	elf_file_close(&gmon.elf);
	interner_deinit(&gmon.addresses);
	call_graph_deinit(&gmon.graph);
	return read;
}
