/* corrupt PROGRAM VICTIM ROUNDS: damages VICTIM in a seeded way, then names and unwinds addresses
 * all over PROGRAM, ROUNDS times. VICTIM is PROGRAM or one of its debug files; a PROGRAM that ends
 * in .map is a perf map. A round that hangs ends in SIGALRM, and leaves VICTIM damaged. */
#include "ptop/base/file.h"
#include "ptop/base/text.h"
#include "ptop/symbol/resolver.h"
#include "ptop/unwind/unwinder.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define ADDRESSES 60

struct extent {
	uint64_t start, size;
};

struct extents {
	ARRAY(struct extent) all;
};

static uint64_t draw(uint64_t bound)
{
	return (uint64_t)random() % bound;
}

/* Each section is as likely as any other, or the small ones would never be hit. */
static struct extents list_parts(int descriptor, size_t size)
{
	struct extents parts = {0};
	AUTO_ELF Elf *elf = elf_file_open(descriptor);
	GElf_Ehdr header;
	GElf_Shdr section;
	ARRAY_PUSH(parts.all, {0, elf ? MIN(size, KIB) : size});
	if (gelf_getehdr(elf, &header))
		ARRAY_PUSH(parts.all,
		           {header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize});
	for (size_t i = 1; gelf_getshdr(elf_getscn(elf, i), &section); i++)
		if (section.sh_size && section.sh_type != SHT_NOBITS)
			ARRAY_PUSH(parts.all, {section.sh_offset, section.sh_size});
	return parts;
}

static void damage(int victim, const struct extents *parts, size_t size)
{
	static const uint64_t edges[] = {0,         1, UINT64_MAX, INT64_MAX, 0x8080808080808080,
	                                 0xfffffff0};
	for (int hit = 0; hit < 3; hit++) {
		struct extent part = parts->all.items[draw(parts->all.count)];
		part.size = draw(4) ? part.size : MIN(part.size, 64);
		for (uint64_t count = 1 + draw(12); count > 0; count--) {
			uint64_t value = draw(2) ? draw(UINT32_MAX) : edges[draw(LENGTH(edges))];
			if (pwrite(victim, &value, 1U << draw(4),
			           (off_t)(part.start + draw(part.size))) < 0)
				abort();
		}
	}
	if (draw(50) == 0 && ftruncate(victim, (off_t)draw(size)) < 0)
		abort();
}

static const struct image *open_image(struct image_set *images, const char *path)
{
	image_set_init(images, NULL);
	return text_ends_with(path, ".map")
	               ? image_set_add_jit(images, NULL, path)
	               : image_set_add_file(images, NULL, path, open(path, O_RDONLY));
}

static struct extent find_code(const char *path)
{
	AUTO_CLOSE int descriptor = open(path, O_RDONLY);
	AUTO_ELF Elf *elf = elf_file_open(descriptor);
	GElf_Shdr text = {.sh_addr = 4 * KIB, .sh_size = 4 * KIB};
	gelf_getshdr(elf_file_section(elf, ".text"), &text);
	return (struct extent){text.sh_addr - 64, text.sh_size + 64}; /* with the PLT */
}

static void unwind_from(struct unwinder *unwinder, const struct image *image, struct extent code,
                        struct stack *stack)
{
	uint64_t words[64];
	for (size_t i = 0; i < LENGTH(words); i++)
		words[i] = draw(4) ? code.start + draw(code.size) : 8 * draw(LENGTH(words));
	struct registers registers = {.architecture = &architecture_x86_64};
	registers_set(&registers, architecture_x86_64.pc, code.start + draw(code.size));
	registers_set(&registers, architecture_x86_64.sp, 0);
	if (draw(2))
		registers_set(&registers, architecture_x86_64.fp, 16);
	struct mapping mapping = {code.start, code.start + code.size, 0, image};
	unwind(unwinder, &(struct memory_map){{&mapping, 1, 1}}, registers,
	       &(struct stack_memory){.bytes = (const uint8_t *)words, .size = sizeof words},
	       stack);
}

/* Returns how many functions were told apart. */
static uint32_t read_program(const char *path, struct extent code)
{
	struct image_set images;
	struct resolver resolver;
	struct unwinder unwinder = {0};
	struct stack stack = {0};
	const struct image *image = open_image(&images, path);
	resolver_init(&resolver, &images);
	for (uint32_t i = 0; i < ADDRESSES; i++) {
		stack.frames.count = 0;
		unwind_from(&unwinder, image, code, &stack);
		resolver_add_location(&resolver, resolver_pin(&resolver, stack.frames.items[0]));
		resolver_detail(&resolver, i);
	}
	uint32_t functions = resolver.book.catalog.functions.count;
	ARRAY_FREE(stack.frames);
	unwinder_deinit(&unwinder);
	resolver_deinit(&resolver);
	image_set_deinit(&images);
	return functions;
}

int main(int count, char **arguments)
{
	size_t size;
	int victim = count == 4 ? open(arguments[2], O_RDWR) : -1;
	AUTO_FREE char *original = file_read_all(victim, 256 * MIB, &size);
	if (!original)
		return 2;

	struct extent code = find_code(arguments[1]);
	struct extents parts = list_parts(victim, size);
	unsigned long functions = 0;
	for (unsigned round = (unsigned)strtoul(arguments[3], NULL, 10); round > 0; round--) {
		srandom(round);
		alarm(30);
		damage(victim, &parts, size);
		functions += read_program(arguments[1], code);
		lseek(victim, 0, SEEK_SET);
		file_write_all(victim, original, size);
	}
	printf("%lu\n", functions);
	ARRAY_FREE(parts.all);
	return 0;
}
