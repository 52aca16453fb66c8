/* How to step from an address in an image to its caller. libdw reads the unwind tables once for
 * each address; the answer is kept in a form that takes a few loads to apply. */
#pragma once

#include "ptop/image/image.h"
#include "ptop/unwind/architecture.h"

enum rule_kind {
	RULE_NONE, /* no table covers the address */
	RULE_ROOT,
	RULE_COMPACT,
	RULE_EXPRESSION,
};

struct saved_register {
	int16_t number, cfa_offset;
};

struct rule {
	Dwarf_Frame *frame; /* for RULE_EXPRESSION */
	int32_t cfa_offset;
	uint8_t kind;
	uint8_t cfa_register;
	uint8_t saved_count;
	bool is_signal_frame;
	struct saved_register saved[8]; /* the return address is one of them */
};

struct rules;

struct rules *rules_create(const struct image *image, char *const *debug_directories);
void rules_destroy(struct rules *rules);
const struct rule *rules_find(struct rules *rules, const struct architecture *architecture,
                              uint64_t elf_addr);
/* From the code itself, where no table covers it. `in_call`: the address is a call's last byte. */
const struct rule *rules_infer(struct rules *rules, const struct architecture *architecture,
                               uint64_t elf_addr, bool in_call);
Elf *rules_elf(const struct rules *rules); /* may be NULL */
