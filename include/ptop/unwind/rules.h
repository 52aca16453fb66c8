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

/* Packed, so that most rules fit a cache line. */
struct __attribute__((packed)) saved_register {
	int32_t cfa_offset;
	uint8_t number;
};

struct rule {
	Dwarf_Frame *frame; /* for RULE_EXPRESSION */
	int32_t cfa_offset;
	uint8_t kind;
	uint8_t cfa_register;
	uint8_t saved_count;
	bool is_signal_frame;
	uint8_t link; /* the register that still holds the return address, or 0 */
	struct saved_register saved[12]; /* otherwise that is the first of these, as pc */
};

static inline void rule_save(struct rule *rule, unsigned number, int64_t cfa_offset)
{
	rule->saved[rule->saved_count++] =
	        (struct saved_register){(int32_t)cfa_offset, (uint8_t)number};
}

struct rules;

struct rules *rules_create(const struct image *image, char *const *debug_directories);
void rules_destroy(struct rules *rules);
const struct rule *rules_find(struct rules *rules, const struct architecture *architecture,
                              uint64_t elf_addr);
/* From the code itself, where no table covers it. `in_call`: the address is a call's last byte. */
const struct rule *rules_infer(struct rules *rules, const struct architecture *architecture,
                               uint64_t elf_addr, bool in_call);
Elf *rules_elf(const struct rules *rules); /* may be NULL */
