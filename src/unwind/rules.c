#include "ptop/unwind/rules.h"

#include "ptop/base/file.h"
#include "ptop/base/interner.h"
#include "ptop/base/pool.h"
#include "ptop/image/debug_file.h"
#include "ptop/image/go_table.h"
#include "ptop/unwind/code_shapes.h"
#include "ptop/unwind/epilogue.h"

#include <dwarf.h>
#include <string.h>

/* The dynamic linker and musl have no table for their entry code, which is this short. The
 * vDSO's entry is no root. */
#define ENTRY_CODE_SIZE 64
#define INFERRED (UINT64_C(1) << 63) /* in the key of a rule that no table gave */

struct rules {
	const struct image *image;
	char *const *debug_directories;
	Elf *elf, *debug_elf;
	int debug_descriptor;
	Dwarf *dwarf;
	Dwarf_CFI *eh_frame, *debug_frame;
	bool debug_frame_sought;
	struct go_table go;
	struct interner addresses;
	ARRAY(const struct rule *) by_address;
	struct pool distinct;
};

struct rules *rules_create(const struct image *image, char *const *debug_directories)
{
	struct rules *rules = NEW(struct rules);
	rules->image = image;
	rules->debug_directories = debug_directories;
	rules->debug_descriptor = -1;
	rules->elf = elf_file_open(image->descriptor);
	rules->eh_frame = rules->elf ? dwarf_getcfi_elf(rules->elf) : NULL;
	go_table_init(&rules->go, rules->elf);
	return rules;
}

void rules_destroy(struct rules *rules)
{
	if (!rules)
		return;
	ARRAY_EACH (rule, rules->by_address)
		free((*rule)->frame);
	ARRAY_FREE(rules->by_address);
	interner_deinit(&rules->addresses);
	pool_deinit(&rules->distinct);
	dwarf_cfi_end(rules->eh_frame);
	dwarf_end(rules->dwarf);
	elf_file_close(&rules->debug_elf);
	elf_file_close(&rules->elf);
	close_pointee(&rules->debug_descriptor);
	free(rules);
}

Elf *rules_elf(const struct rules *rules)
{
	return rules->elf;
}

static void seek_debug_frame(struct rules *rules)
{
	rules->debug_frame_sought = true;
	Elf *holder = rules->elf;
	if (!elf_file_section(holder, ".debug_frame")) {
		rules->debug_descriptor =
		        debug_file_open(rules->image, rules->elf, rules->debug_directories);
		holder = rules->debug_elf = elf_file_open(rules->debug_descriptor);
	}
	if (elf_file_section(holder, ".debug_frame"))
		rules->dwarf = elf_file_dwarf(holder, (const char *[]){".debug_frame", NULL});
	rules->debug_frame = rules->dwarf ? dwarf_getcfi(rules->dwarf) : NULL;
}

static Dwarf_Frame *find_frame(struct rules *rules, uint64_t elf_addr)
{
	Dwarf_Frame *frame = NULL;
	if (rules->eh_frame && dwarf_cfi_addrframe(rules->eh_frame, elf_addr, &frame) == 0)
		return frame;
	if (!rules->debug_frame_sought && rules->elf)
		seek_debug_frame(rules);
	if (rules->debug_frame && dwarf_cfi_addrframe(rules->debug_frame, elf_addr, &frame) == 0)
		return frame;
	return NULL;
}

/* Returns false when the register's rule needs the slow path. */
static bool compact_register(struct rule *rule, Dwarf_Frame *frame, unsigned column,
                             unsigned number)
{
	Dwarf_Op *ops, storage[3];
	size_t count;
	if (dwarf_frame_register(frame, (int)column, storage, &ops, &count) < 0)
		return false;
	if (count == 0)
		return true;

	int64_t offset = count == 2 ? (int64_t)ops[1].number : 0;
	if (count > 2 || ops[0].atom != DW_OP_call_frame_cfa ||
	    (count == 2 && ops[1].atom != DW_OP_plus_uconst) || offset != (int32_t)offset ||
	    rule->saved_count == LENGTH(rule->saved))
		return false;
	rule_save(rule, number, offset);
	return true;
}

static bool sp_is_cfa(Dwarf_Frame *frame, const struct architecture *architecture)
{
	Dwarf_Op *ops, storage[3];
	size_t count;
	return dwarf_frame_register(frame, (int)architecture->sp, storage, &ops, &count) == 0 &&
	       (count == 0 || (count == 2 && ops[1].atom == DW_OP_stack_value));
}

/* For a return address that has no slot. libdw gives no operations for one that is unchanged, and
 * an empty list for one that is undefined, as it takes any scratch register to be. */
static bool is_in_register(Dwarf_Frame *frame, const struct architecture *architecture,
                           unsigned column)
{
	Dwarf_Op *ops, storage[3];
	size_t count;
	dwarf_frame_register(frame, (int)column, storage, &ops, &count);
	return architecture->link && (column != architecture->link || !ops);
}

static enum rule_kind compact(struct rule *rule, Dwarf_Frame *frame,
                              const struct architecture *architecture)
{
	unsigned column = (unsigned)dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_frame);
	if (column >= architecture->register_count)
		return RULE_NONE;
	if (!compact_register(rule, frame, column, architecture->pc))
		return RULE_EXPRESSION;
	if (rule->saved_count == 0 && !is_in_register(frame, architecture, column))
		return RULE_ROOT;
	rule->link = rule->saved_count ? 0 : (uint8_t)column;

	Dwarf_Op *ops;
	size_t count;
	if (dwarf_frame_cfa(frame, &ops, &count) < 0 || count != 1 || ops->atom != DW_OP_bregx ||
	    ops->number >= architecture->register_count || !sp_is_cfa(frame, architecture))
		return RULE_EXPRESSION;
	rule->cfa_register = (uint8_t)ops->number;
	rule->cfa_offset = (int32_t)ops->number2;

	for (unsigned i = 0; i < architecture->register_count; i++)
		if (architecture->callee_saved >> i & 1 && !compact_register(rule, frame, i, i))
			return RULE_EXPRESSION;
	return RULE_COMPACT;
}

static void describe_go_frame(const struct architecture *architecture,
                              const struct go_function *function, int64_t size, struct rule *rule)
{
	int64_t word = architecture->word_size;
	rule->cfa_register = (uint8_t)architecture->sp;
	rule->cfa_offset = (int32_t)(architecture->link ? size : size + word);
	if (!architecture->link) {
		rule_save(rule, architecture->pc, -word);
		if (size > 0 && word == 8)
			rule_save(rule, architecture->fp, -2 * word);
		return;
	}

	/* A signal handler that fakes a call first pushes the link register. */
	rule->is_signal_frame = function->is_injected;
	rule->cfa_offset = (int32_t)(size + (function->is_injected ? 2 * word : 0));
	if (size)
		rule_save(rule, architecture->pc, -(int64_t)rule->cfa_offset);
	else
		rule->link = (uint8_t)architecture->link;
	if (function->is_injected)
		rule_save(rule, architecture->link, -2 * word);
}

/* Go's own table is there in stripped programs too, and says where goroutines begin. */
static bool read_go_rule(struct rules *rules, const struct architecture *architecture,
                         uint64_t elf_addr, struct rule *rule)
{
	struct go_function function;
	if (!go_table_find(&rules->go, elf_addr, &function))
		return false;

	int32_t frame_size = go_function_frame_size(&rules->go, &function, elf_addr);
	rule->kind = function.is_root ? RULE_ROOT : RULE_COMPACT;
	if (frame_size < 0 || (function.switches_stack && !function.is_root) ||
	    (function.is_injected && !frame_size && architecture->link))
		rule->kind = RULE_NONE;
	describe_go_frame(architecture, &function, frame_size, rule);
	return true;
}

static void read_rule(struct rules *rules, const struct architecture *architecture,
                      uint64_t elf_addr, struct rule *rule)
{
	if (rules->image->machine != architecture->machine ||
	    read_go_rule(rules, architecture, elf_addr, rule))
		return;

	Dwarf_Frame *frame = find_frame(rules, elf_addr);
	if (!frame) {
		uint64_t entry = rules->image->path[0] == '/' ? rules->image->entry_elf_addr : 0;
		rule->kind = entry && elf_addr - entry < ENTRY_CODE_SIZE ? RULE_ROOT : RULE_NONE;
		return;
	}
	/* The table that older kernels have for this code skips the interrupted function. */
	if (architecture->link &&
	    (architecture->shapes->signal_context(rules->elf, architecture->word_size,
	                                          elf_addr + 1) ||
	     architecture->shapes->signal_context(rules->elf, architecture->word_size, elf_addr)))
		rule->kind = RULE_NONE;
	else
		rule->kind = (uint8_t)compact(rule, frame, architecture);
	if (rule->kind == RULE_EXPRESSION)
		rule->frame = frame;
	else
		free(frame);
}

const struct rule *rules_find(struct rules *rules, const struct architecture *architecture,
                              uint64_t elf_addr)
{
	uint32_t index = interner_add(&rules->addresses, elf_addr);
	if (index == rules->by_address.count) {
		struct rule rule = {0};
		read_rule(rules, architecture, elf_addr, &rule);
		ARRAY_PUSH(rules->by_address, pool_bytes(&rules->distinct, &rule, sizeof rule));
	}
	return rules->by_address.items[index];
}

const struct rule *rules_infer(struct rules *rules, const struct architecture *architecture,
                               uint64_t elf_addr, bool in_call)
{
	uint32_t index = interner_add(&rules->addresses, INFERRED | elf_addr << 1 | in_call);
	if (index == rules->by_address.count) {
		struct rule rule = {0};
		epilogue_infer_rule(rules->elf, architecture, elf_addr + in_call, in_call, &rule);
		ARRAY_PUSH(rules->by_address, pool_bytes(&rules->distinct, &rule, sizeof rule));
	}
	return rules->by_address.items[index];
}
