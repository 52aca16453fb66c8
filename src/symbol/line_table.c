#include "ptop/symbol/line_table.h"

#include "ptop/base/cursor.h"

#include <dwarf.h>

struct header_reader {
	struct cursor cursor;
	const struct line_sections *sections;
	unsigned offset_size;
	const char *compile_directory;
	ARRAY(const char *) directories;
};

struct file_entry {
	const char *path;
	uint64_t directory;
};

static const char *read_form(struct header_reader *reader, uint64_t form, uint64_t *number)
{
	struct cursor *cursor = &reader->cursor;
	switch (form) {
	case DW_FORM_string:
		return cursor_string(cursor);
	case DW_FORM_line_strp:
		return bytes_string(reader->sections->line_strings,
		                    cursor_number(cursor, reader->offset_size));
	case DW_FORM_strp:
		return bytes_string(reader->sections->strings,
		                    cursor_number(cursor, reader->offset_size));
	case DW_FORM_udata:
		*number = cursor_uleb(cursor);
		break;
	case DW_FORM_data1:
	case DW_FORM_data2:
		*number = cursor_number(cursor, form == DW_FORM_data1 ? 1 : 2);
		break;
	case DW_FORM_data16:
		cursor_take(cursor, 16);
		break;
	default:
		cursor_take(cursor, UINT64_MAX);
	}
	return "";
}

/* Drops "./" and doubled slashes, so that one file has one name. ".." stays, since it may
 * cross a link. */
static char *tidy_path(char *path)
{
	char *end = path;
	for (const char *at = path; *at; at++) {
		bool after_slash = end > path && end[-1] == '/';
		if (after_slash && (*at == '/' || (at[0] == '.' && at[1] == '/')))
			continue;
		*end++ = *at;
	}
	*end = '\0';
	return path;
}

static void add_file(struct line_table *table, const struct header_reader *reader,
                     struct file_entry entry)
{
	const char *directory = entry.directory < reader->directories.count
	                                ? reader->directories.items[entry.directory]
	                                : "";
	const char *base = entry.directory && *directory != '/' ? reader->compile_directory : "";
	if (*entry.path == '/')
		base = directory = "";
	ARRAY_PUSH(table->files,
	           tidy_path(string_format("%.4096s%s%.4096s%s%.4096s", base, *base ? "/" : "",
	                                   directory, *directory ? "/" : "", entry.path)));
}

static void read_entries_v5(struct line_table *table, struct header_reader *reader,
                            bool directories)
{
	uint64_t field_count = cursor_number(&reader->cursor, 1);
	struct cursor fields = reader->cursor;
	for (uint64_t i = 0; i < 2 * field_count; i++)
		cursor_uleb(&reader->cursor);

	for (uint64_t count = cursor_uleb(&reader->cursor);
	     count && field_count && !reader->cursor.overrun; count--) {
		struct file_entry entry = {"", 0};
		struct cursor field = fields;
		for (uint64_t i = 0; i < field_count; i++) {
			uint64_t content = cursor_uleb(&field), number = 0;
			const char *text = read_form(reader, cursor_uleb(&field), &number);
			entry.path = content == DW_LNCT_path ? text : entry.path;
			entry.directory =
			        content == DW_LNCT_directory_index ? number : entry.directory;
		}
		if (directories)
			ARRAY_PUSH(reader->directories, entry.path);
		else
			add_file(table, reader, entry);
	}
}

static void read_entries_v4(struct line_table *table, struct header_reader *reader)
{
	ARRAY_PUSH(reader->directories, reader->compile_directory);
	for (const char *path; *(path = cursor_string(&reader->cursor));)
		ARRAY_PUSH(reader->directories, path);

	ARRAY_PUSH(table->files, NULL);
	for (const char *path; *(path = cursor_string(&reader->cursor));) {
		add_file(table, reader, (struct file_entry){path, cursor_uleb(&reader->cursor)});
		cursor_uleb(&reader->cursor); /* time */
		cursor_uleb(&reader->cursor); /* size */
	}
}

void line_table_init(struct line_table *table, const struct line_sections *sections,
                     uint64_t offset, const char *compile_directory)
{
	*table = (struct line_table){0};
	struct header_reader reader = {
	        .sections = sections, .offset_size = 4, .compile_directory = compile_directory};
	struct cursor unit = cursor_at(sections->line, offset);
	uint64_t length = cursor_number(&unit, 4);
	if (length == UINT32_MAX) {
		reader.offset_size = 8;
		length = cursor_number(&unit, 8);
	}
	unit = cursor_at(cursor_take(&unit, length), 0);
	uint64_t version = cursor_number(&unit, 2);
	cursor_take(&unit, version >= 5 ? 2 : 0); /* address and segment sizes */
	reader.cursor = cursor_at(cursor_take(&unit, cursor_number(&unit, reader.offset_size)), 0);

	table->program = cursor_take(&unit, unit.left);
	table->instruction_size = (uint8_t)cursor_number(&reader.cursor, 1);
	cursor_take(&reader.cursor, version >= 4); /* operations an instruction */
	table->starts_as_statement = cursor_number(&reader.cursor, 1);
	table->line_base = (int8_t)cursor_number(&reader.cursor, 1);
	table->line_range = (uint8_t)cursor_number(&reader.cursor, 1);
	table->opcode_base = (uint8_t)cursor_number(&reader.cursor, 1);
	table->opcode_lengths = cursor_take(&reader.cursor, table->opcode_base - 1U);
	if (version >= 5) {
		read_entries_v5(table, &reader, true);
		read_entries_v5(table, &reader, false);
	} else {
		read_entries_v4(table, &reader);
	}
	ARRAY_FREE(reader.directories);
}

void line_table_deinit(struct line_table *table)
{
	ARRAY_EACH (file, table->files)
		free(*file);
	ARRAY_FREE(table->files);
	ARRAY_FREE(table->rows);
}

const char *line_table_file(const struct line_table *table, uint64_t number)
{
	return number < table->files.count ? table->files.items[number] : NULL;
}
