/* Unwinds a small AArch64 program, from stacks laid out as it would leave them. Any machine runs
 * it. */
#include "ptop/profile/wait_number.h"
#include "ptop/sample/first_argument.h"
#include "ptop/symbol/wait_names.h"
#include "ptop/unwind/unwinder.h"
#include "unit.h"

#include <dwarf.h>
#include <sys/syscall.h>

/* Places in the code, in instructions. */
enum {
	START = 0,
	SIGNING = 2,
	SIGNING_CALLS_BARE = SIGNING + 3,
	SIGNING_CALLS_ANY = SIGNING + 4,
	BARE = 10,
	BARE_CALLS_PLT = BARE + 2,
	LEAF = 16,
	PLT = 18,
	SIGRETURN = 23,
	END = 25
};

#define BL(from, to) (0x94000000 | (((to) - (from)) & 0x3ffffff))
#define NEGATE_RA_STATE 0x2d

/* clang-format off */
static const uint32_t code[END] = {
	[START] = BL(START, SIGNING),
	0xd4200000,               /* brk 0 */
	[SIGNING] = 0xd503233f,   /* paciasp */
	0xa9be7bfd,               /* stp x29, x30, [sp, -32]! */
	0x910003fd,               /* mov x29, sp */
	BL(SIGNING_CALLS_BARE, BARE),
	0xd63f0020,               /* blr x1 */
	0xa8c27bfd,               /* ldp x29, x30, [sp], 32 */
	0xd50323bf,               /* autiasp */
	0xd65f03c0,               /* ret */
	[BARE] = 0xd100c3ff,      /* sub sp, sp, 48; it has no table and no frame pointer */
	0xa9027bf3,               /* stp x19, x30, [sp, 32] */
	BL(BARE_CALLS_PLT, PLT),
	0xa9427bf3,               /* ldp x19, x30, [sp, 32] */
	0x9100c3ff,               /* add sp, sp, 48 */
	0xd65f03c0,               /* ret */
	[LEAF] = 0xd4000001,      /* svc 0 */
	0xd65f03c0,               /* ret */
	[PLT] = 0x90000010,       /* adrp x16, . */
	0xf9440211,               /* ldr x17, [x16, GOT_SLOT] */
	0x91200210,               /* add x16, x16, GOT_SLOT */
	0xd61f0220,               /* br x17 */
	0xd503201f,               /* nop */
	[SIGRETURN] = 0xd2801168, /* mov x8, 139 */
	0xd4000001,               /* svc 0 */
};
/* clang-format on */

struct table_entry {
	uint32_t length, back_to_common;
	uint64_t elf_addr, size;
	uint8_t steps[16];
};

struct file {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	uint8_t index[4];
	uint32_t table_elf_addr;
	uint8_t common[16];
	struct table_entry entries[3];
	uint32_t terminator, code[END];
};

#define ELF_ADDR(place) (offsetof(struct file, code) + sizeof(uint32_t) * (size_t)(place))
#define ENTRY(number, first, last, ...)                                                            \
	{                                                                                          \
		sizeof(struct table_entry) - 4, 20 + (number) * sizeof(struct table_entry),        \
		        ELF_ADDR(first), ELF_ADDR(last) - ELF_ADDR(first),                         \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}

static struct file file = {
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                               EV_CURRENT},
                   .e_type = ET_DYN,
                   .e_machine = EM_AARCH64,
                   .e_version = EV_CURRENT,
                   .e_phoff = offsetof(struct file, segments),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = 2},
        .segments = {{.p_type = PT_LOAD, .p_flags = PF_X, .p_filesz = sizeof file},
                     {.p_type = PT_GNU_EH_FRAME,
                      .p_offset = offsetof(struct file, index),
                      .p_vaddr = offsetof(struct file, index),
                      .p_filesz = 8}},
        .index = {1, DW_EH_PE_udata4, DW_EH_PE_omit, DW_EH_PE_omit},
        .table_elf_addr = offsetof(struct file, common),
        /* Steps are of 4 bytes and slots of -8, the link is x30, and frames start at sp. */
        .common = {12, 0, 0, 0, 0, 0, 0, 0, 1, 0, 4, 0x78, 30, DW_CFA_def_cfa, 31, 0},
        .entries = {ENTRY(0, START, SIGNING, DW_CFA_undefined, 30),
                    ENTRY(1, SIGNING, BARE, DW_CFA_advance_loc | 1, NEGATE_RA_STATE,
                          DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 32, DW_CFA_offset | 29, 4,
                          DW_CFA_offset | 30, 3, DW_CFA_advance_loc | 4, DW_CFA_restore | 30,
                          DW_CFA_restore | 29, DW_CFA_def_cfa_offset, 0),
                    ENTRY(2, LEAF, PLT, DW_CFA_nop)},
};

/* An address space of 39 bits leaves the most room for a signature. */
#define BASE UINT64_C(0x7f80000000)
#define SIGNATURE UINT64_C(0x007fff8000000000)
#define GOT_SLOT (BASE + 0x800)
#define GENERATED (BASE - 0x1000)
#define SIGNING_SP (BASE + 0x7000)
#define BARE_SP (SIGNING_SP - 48)
#define AT(place) (BASE + ELF_ADDR(place))
#define IN_GENERATED (-1)
#define CUT (-2)

static struct image_set images;
static struct memory_map map;
static uint64_t words[0x8000 / 8]; /* the memory from BASE up */

static void store(uint64_t runtime_addr, uint64_t value)
{
	words[(runtime_addr - BASE) / 8] = value;
}

/* Lays out the frames of SIGNING and BARE, and returns registers with only sp and pc known. */
static struct registers stop_at(uint64_t pc, uint64_t sp)
{
	memset(words, 0, sizeof words);
	store(GOT_SLOT, AT(LEAF));
	store(SIGNING_SP + 8, AT(START + 1) | SIGNATURE);
	store(BARE_SP + 40, AT(SIGNING_CALLS_BARE + 1));
	struct registers registers = {.architecture = &architecture_aarch64};
	registers_set(&registers, architecture_aarch64.pc, pc);
	registers_set(&registers, architecture_aarch64.sp, sp);
	return registers;
}

static struct registers with_link(struct registers registers, uint64_t link)
{
	registers_set(&registers, architecture_aarch64.link, link);
	return registers;
}

static void assert_places(struct registers registers, const int *places, size_t count)
{
	struct unwinder unwinder = {0};
	struct stack stack = {0};
	struct stack_memory memory = {
	        .runtime_addr = BASE, .bytes = (const uint8_t *)words, .size = sizeof words};
	unwind(&unwinder, &map, registers, &memory, &stack);
	for (uint32_t i = 0; i < MIN(count, stack.frames.count); i++) {
		struct address frame = stack.frames.items[i];
		int place = (int)((frame.elf_addr - ELF_ADDR(0)) / sizeof *code);
		if (frame.module == MODULE_MARKERS)
			place = CUT;
		else if (image_set_get(&images, frame.module)->is_jit)
			place = IN_GENERATED;
		assert_int_equal(place, places[i]);
	}
	assert_int_equal(stack.frames.count, count);
	ARRAY_FREE(stack.frames);
	unwinder_deinit(&unwinder);
}

#define ASSERT_STACK(registers, ...)                                                               \
	assert_places(registers, (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__}) / sizeof(int))
#define UNDER_BARE BARE_CALLS_PLT, SIGNING_CALLS_BARE, START

TEST(leaf_and_plt_entry_return_by_the_link_register)
{
	for (int place = LEAF; place < PLT + 4; place++)
		ASSERT_STACK(with_link(stop_at(AT(place), BARE_SP), AT(BARE_CALLS_PLT + 1)), place,
		             UNDER_BARE);
}

TEST(signature_is_stripped_in_the_register_and_on_the_stack)
{
	for (int place = SIGNING; place < BARE; place++) {
		bool has_frame = place > SIGNING + 1 && place < BARE - 2;
		struct registers registers = stop_at(AT(place), SIGNING_SP + (has_frame ? 0 : 32));
		if (!has_frame)
			store(SIGNING_SP + 8, 0);
		ASSERT_STACK(with_link(registers, has_frame ? AT(LEAF) : AT(START + 1) | SIGNATURE),
		             place, START);
	}
}

TEST(code_without_a_table_is_followed_from_every_instruction)
{
	for (int place = BARE; place < LEAF; place++) {
		bool has_frame = place > BARE && place < LEAF - 1;
		bool has_called = place == BARE_CALLS_PLT + 1;
		struct registers registers = stop_at(AT(place), has_frame ? BARE_SP : SIGNING_SP);
		if (place < BARE_CALLS_PLT) /* a stale word lies where the link has yet to go */
			store(BARE_SP + 40, AT(START + 1));
		ASSERT_STACK(with_link(registers, AT(has_called ? place : SIGNING_CALLS_BARE + 1)),
		             place, SIGNING_CALLS_BARE, START);
	}
}

TEST(sleeping_leaf_finds_its_caller_among_stale_frames)
{
	struct registers registers = stop_at(AT(LEAF + 1), BARE_SP);
	store(BARE_SP + 8, AT(START + 1));
	store(BARE_SP + 16, AT(SIGNING_CALLS_BARE + 1));
	store(BARE_SP + 24, AT(BARE_CALLS_PLT + 1));
	ASSERT_STACK(registers, LEAF + 1, UNDER_BARE);
}

TEST(sleeping_leaf_that_was_called_through_a_pointer_is_cut)
{
	ASSERT_STACK(stop_at(AT(LEAF + 1), SIGNING_SP), LEAF + 1, CUT);
}

TEST(signal_frame_gives_back_the_link_of_the_leaf_that_it_interrupted)
{
	const uint64_t frame = BARE_SP - 4704, x0 = frame + 312;
	struct registers registers = stop_at(AT(LEAF), frame);
	store(x0 + 30 * sizeof *words, AT(BARE_CALLS_PLT + 1));
	store(x0 + 31 * sizeof *words, BARE_SP);
	store(x0 + 32 * sizeof *words, AT(LEAF + 1));
	ASSERT_STACK(with_link(registers, AT(SIGRETURN)), LEAF, SIGRETURN, LEAF + 1, UNDER_BARE);
}

/* Its record lies at the bottom of a frame of unknown size. */
TEST(frame_pointer_leads_out_of_generated_code)
{
	const uint64_t record = SIGNING_SP - 80;
	struct registers registers = stop_at(GENERATED + 8, record);
	registers_set(&registers, architecture_aarch64.fp, record);
	store(record, SIGNING_SP);
	store(record + 8, AT(SIGNING_CALLS_ANY + 1) | SIGNATURE);
	ASSERT_STACK(registers, IN_GENERATED, SIGNING_CALLS_ANY, START);
}

/* The code ends in a system call. Each register holds 100 more than its number. */
static int first_argument_of(uint32_t first, uint32_t second, uint32_t third)
{
	const uint32_t call[] = {first, second, third, 0xd4000001};
	struct registers registers = {.architecture = &architecture_aarch64};
	for (unsigned i = 0; i < MAX_REGISTERS; i++)
		registers_set(&registers, i, 100 + i);
	uint64_t argument;
	return first_argument_find((struct bytes){(const uint8_t *)call, sizeof call},
	                           3 * sizeof *call, &registers, &argument)
	               ? (int)argument
	               : -1;
}

TEST(first_argument_is_taken_only_from_a_register_that_must_still_hold_it)
{
	const uint32_t x0_from_x19 = 0xaa1303e0, x0_from_w2 = 0x93407c40, x2_from_x4 = 0xaa0403e2,
	               load_x0 = 0xf94007e0, set_x8 = 0xd2801168, skip_one = 0x34000043;
	assert_int_equal(first_argument_of(x0_from_x19, x2_from_x4, set_x8), 119);
	assert_int_equal(first_argument_of(x2_from_x4, x0_from_w2, set_x8), 102);
	assert_int_equal(first_argument_of(x0_from_w2, x2_from_x4, set_x8), -1);
	assert_int_equal(first_argument_of(x0_from_x19, load_x0, set_x8), -1);
	assert_int_equal(first_argument_of(x0_from_x19, BL(0, 100), set_x8), -1);
	assert_int_equal(first_argument_of(skip_one, x0_from_x19, set_x8), -1);
}

static void assert_wait(uint32_t number, const char *wanted)
{
	AUTO_FREE char *name = wait_name(number);
	assert_string_equal(name, wanted);
}

TEST(waits_are_named_by_their_own_machine)
{
	assert_wait(202, "[in futex]");
	assert_wait(wait_number(EM_AARCH64, 202), "[in accept]");
	assert_wait(wait_number(EM_AARCH64, 2000), "[in system call 2000]");
	assert_wait(wait_number(architecture_native->machine, SYS_ppoll), "[in ppoll]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(leaf_and_plt_entry_return_by_the_link_register),
	        cmocka_unit_test(signature_is_stripped_in_the_register_and_on_the_stack),
	        cmocka_unit_test(code_without_a_table_is_followed_from_every_instruction),
	        cmocka_unit_test(sleeping_leaf_finds_its_caller_among_stale_frames),
	        cmocka_unit_test(sleeping_leaf_that_was_called_through_a_pointer_is_cut),
	        cmocka_unit_test(signal_frame_gives_back_the_link_of_the_leaf_that_it_interrupted),
	        cmocka_unit_test(frame_pointer_leads_out_of_generated_code),
	        cmocka_unit_test(
	                first_argument_is_taken_only_from_a_register_that_must_still_hold_it),
	        cmocka_unit_test(waits_are_named_by_their_own_machine),
	};
	memcpy(file.code, code, sizeof code);
	image_set_init(&images, NULL);
	const struct image *program = image_set_add_file(&images, NULL, "program",
	                                                 memory_file_create(&file, sizeof file));
	memory_map_add(&map, (struct mapping){BASE, BASE + sizeof file, BASE, program});
	memory_map_add(&map, (struct mapping){GENERATED, BASE, 0,
	                                      image_set_add_jit(&images, NULL, "map")});
	return cmocka_run_group_tests(tests, NULL, NULL);
}
