/* locate FILE < ADDRESSES: for each hexadecimal ELF address, prints what ptop finds there,
 * innermost first, as lines of "SYMBOL<tab>FILE<tab>LINE" and then an empty line. */
#include "ptop/symbol/module_reader.h"

#include <fcntl.h>
#include <stdio.h>

static void print_frames(struct module_reader *reader, uint64_t elf_addr)
{
	struct debug_frame frames[MAX_INLINE_DEPTH] = {0};
	unsigned count = module_reader_frames(reader, elf_addr, frames);
	count = MAX(count, 1);
	frames[count - 1].symbol = module_reader_symbol(reader, elf_addr).name;
	for (const struct debug_frame *frame = frames; frame < frames + count; frame++)
		printf("%s\t%s\t%u\n", frame->symbol ? frame->symbol : "",
		       frame->at.file ? frame->at.file : "", frame->at.line);
	putchar('\n');
}

int main(int count, char **arguments)
{
	int descriptor = count == 2 ? open(arguments[1], O_RDONLY) : -1;
	if (descriptor < 0) {
		fputs("usage: locate FILE < ADDRESSES\n", stderr);
		return 2;
	}
	struct image_set images;
	struct module_reader reader;
	image_set_init(&images, NULL);
	module_reader_init(&reader, image_set_add_file(&images, NULL, arguments[1], descriptor),
	                   NULL);
	module_reader_prepare(&reader);
	for (char line[64]; fgets(line, sizeof line, stdin);)
		print_frames(&reader, strtoull(line, NULL, 16));
	module_reader_deinit(&reader);
	image_set_deinit(&images);
	return 0;
}
