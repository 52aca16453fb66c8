/* Gets at a pprof file's records, their fields, and what their ids stand for. */
#include "ptop/format/pprof_reader.h"

#include <string.h>

bool pprof_each(struct pprof_reader *reader, unsigned number, pprof_visitor *visit, void *context)
{
	struct cursor cursor = cursor_at(record_field(&reader->extents, number)->bytes, 0);
	for (struct field field; wire_next(&cursor, &field, &reader->damaged);)
		if (field.number == number && !visit(reader, field.bytes, context))
			return false;
	return !reader->damaged || import_damaged(reader->import, "it is not valid pprof");
}

static struct field *record_slot(struct record *record, uint64_t number)
{
	if (number < RECORD_FIELDS)
		return &record->standard[number];
	number -= PPROF_FIRST_OWN_FIELD;
	return number < RECORD_FIELDS ? &record->own[number] : record->standard; /* 0 is no field */
}

void record_read(struct pprof_reader *reader, struct bytes message, struct record *record)
{
	*record = (struct record){0};
	struct cursor cursor = cursor_at(message, 0);
	for (struct field field; wire_next(&cursor, &field, &reader->damaged);)
		if (reader->own || field.number < PPROF_FIRST_OWN_FIELD)
			*record_slot(record, field.number) = field;
}

const struct field *record_field(const struct record *record, unsigned number)
{
	return number < PPROF_FIRST_OWN_FIELD ? &record->standard[number]
	                                      : &record->own[number - PPROF_FIRST_OWN_FIELD];
}

uint64_t record_number(const struct record *record, unsigned number)
{
	return record_field(record, number)->value;
}

const char *pprof_string(struct pprof_reader *reader, uint64_t index)
{
	reader->damaged |= index >= reader->strings.count;
	return index < reader->strings.count ? reader->strings.items[index] : "";
}

const char *record_raw_text(struct pprof_reader *reader, const struct record *record,
                            unsigned number)
{
	return pprof_string(reader, record_number(record, number));
}

const char *record_text(struct pprof_reader *reader, const struct record *record, unsigned number)
{
	return namebook_text(&reader->import->resolver->book,
	                     record_raw_text(reader, record, number));
}

void id_table_add(struct pprof_reader *reader, struct id_table *table, uint64_t id, uint32_t number)
{
	uint32_t index = interner_add(&table->ids, id);
	reader->damaged |= index < table->numbers.count;
	*ARRAY_SLOT(table->numbers, index) = number;
}

uint32_t id_table_find(struct pprof_reader *reader, const struct id_table *table, uint64_t id)
{
	/* Nearly every writer numbers from 1, in order. */
	bool in_order = id - 1 < table->numbers.count && table->ids.keys.items[id - 1] == id;
	uint32_t index = in_order ? (uint32_t)id - 1 : interner_find(&table->ids, id);
	reader->damaged |= index == NONE;
	return index == NONE ? 0 : table->numbers.items[index];
}

void id_table_deinit(struct id_table *table)
{
	interner_deinit(&table->ids);
	ARRAY_FREE(table->numbers);
}

uint32_t word_number(const char *const *words, size_t count, const char *word)
{
	for (uint32_t i = 0; i < count; i++)
		if (words[i] && strcmp(words[i], word) == 0)
			return i;
	return NONE;
}

bool pprof_survey(struct pprof_reader *reader, struct bytes file)
{
	struct cursor cursor = cursor_at(file, 0);
	const uint8_t *start = cursor.at;
	for (struct field field; wire_next(&cursor, &field, &reader->damaged); start = cursor.at) {
		struct field *extent = record_slot(&reader->extents, field.number);
		if (!extent->value++)
			extent->bytes.start = start;
		extent->bytes.size = (size_t)(cursor.at - extent->bytes.start);
		if (extent->value > IMPORT_MAX_RECORDS)
			return import_exceeds(reader->import, IMPORT_MAX_RECORDS,
			                      "records of one kind");
		*record_slot(&reader->profile, field.number) = field;
	}
	return true;
}
