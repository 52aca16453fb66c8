/* Reading pprof, in stages: the file's tables, then its names, then its samples. */
#pragma once

#include "ptop/format/import.h"
#include "ptop/format/pprof.h"
#include "ptop/format/wire.h"

/* The last value of each field of a message, which is all that most messages need. */
#define RECORD_FIELDS 16

struct record {
	struct field standard[RECORD_FIELDS], own[RECORD_FIELDS];
};

/* What the file's ids stand for. */
struct id_table {
	struct interner ids;
	ARRAY(uint32_t) numbers;
};

struct pprof_reader {
	struct import *import;
	struct record profile;
	struct record extents; /* for each number: how many, and the bytes that they span */
	bool own;              /* ptop wrote it */
	bool damaged;
	ARRAY(const char *) strings;
	struct id_table modules, locations;
};

/* Finds where each kind of record lies, since writers put them in any order. */
bool pprof_survey(struct pprof_reader *reader, struct bytes file);

typedef bool pprof_visitor(struct pprof_reader *reader, struct bytes message, void *context);

/* Calls `visit` on each top-level field with that number, until one fails. */
bool pprof_each(struct pprof_reader *reader, unsigned number, pprof_visitor *visit, void *context);
void record_read(struct pprof_reader *reader, struct bytes message, struct record *record);
const struct field *record_field(const struct record *record, unsigned number);
uint64_t record_number(const struct record *record, unsigned number);
const char *pprof_string(struct pprof_reader *reader, uint64_t index);
/* Both give "" for a missing field. */
const char *record_raw_text(struct pprof_reader *reader, const struct record *record,
                            unsigned number);
const char *record_text(struct pprof_reader *reader, const struct record *record, unsigned number);

/* A repeated id, or one that is not there, marks the file as damaged; the latter gives 0. */
void id_table_add(struct pprof_reader *reader, struct id_table *table, uint64_t id,
                  uint32_t number);
uint32_t id_table_find(struct pprof_reader *reader, const struct id_table *table, uint64_t id);
void id_table_deinit(struct id_table *table);

uint32_t word_number(const char *const *words, size_t count, const char *word); /* or NONE */

bool pprof_read_names(struct pprof_reader *reader);
bool pprof_read_samples(struct pprof_reader *reader);
