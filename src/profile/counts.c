#include "ptop/profile/counts.h"

#include <string.h>

void thread_label_drop_ids(struct thread_label *label)
{
	label->pid = label->tid = 0;
	label->birth = 0;
	memcpy(label->name, label->process_name, sizeof label->name);
}

void counts_copy(struct counts *to, const struct counts *from)
{
	ARRAY_COPY(to->nodes, from->nodes);
	ARRAY_COPY(to->entries, from->entries);
	ARRAY_COPY(to->slices, from->slices);
	ARRAY_COPY(to->threads, from->threads);
	to->end_ns = from->end_ns;
}

void counts_deinit(struct counts *counts)
{
	ARRAY_FREE(counts->nodes);
	ARRAY_FREE(counts->entries);
	ARRAY_FREE(counts->slices);
	ARRAY_FREE(counts->threads);
}
