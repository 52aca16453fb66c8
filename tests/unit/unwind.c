/* Captures this program's own registers and stack, and replays them after the frames are gone. */
#include "ptop/target/mappings.h"
#include "ptop/target/memory.h"
#include "ptop/unwind/unwinder.h"
#include "ptop/unwind/x86_instruction.h"
#include "unit.h"

#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#define DEPTH 20
#ifdef __aarch64__
#define SAVED_REGISTERS(context) (const uint64_t *)(context)->uc_mcontext.regs
/* qemu-user returns from a signal through code that no file holds, so this brings its own. */
#define RETURN_FROM_SIGNAL                                                                         \
	.sa_flags = 0x04000000 /* SA_RESTORER */, .sa_restorer = return_from_signal
__asm__(".pushsection .text\n nop\n return_from_signal: mov x8, 139\n svc 0\n .popsection");
__attribute__((visibility("hidden"))) void return_from_signal(void);
#else
#define SAVED_REGISTERS(context) (const uint64_t *)(context)->uc_mcontext.gregs
#define RETURN_FROM_SIGNAL
#endif

static struct {
	struct registers registers;
	uint8_t bytes[64 * KIB];
	size_t size;
	uint64_t return_addrs[DEPTH]; /* as the compiler knows them, innermost first */
} captured;

static struct image_set images;
static struct target target = {.images = &images};
static struct process process;

/* The kernel has saved the registers in the order that the architecture's table gives. */
static void capture(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	const struct architecture *architecture = architecture_native;
	const uint64_t *saved = SAVED_REGISTERS((ucontext_t *)context);
	captured.registers = (struct registers){.architecture = architecture};
	for (unsigned i = 0; i < architecture->register_count; i++)
		registers_set(&captured.registers, i, saved[architecture->signal_slot[i]]);
	captured.size = target_memory_read(getpid(), captured.registers.values[architecture->sp],
	                                   captured.bytes, sizeof captured.bytes);
}

/* The capture is taken by a second signal, inside this handler. */
static void handle(int number)
{
	(void)number;
	raise(SIGUSR2);
	__asm__ volatile("");
}

static __attribute__((noinline)) void descend(int level)
{
	captured.return_addrs[level] = (uintptr_t)__builtin_return_address(0);
	if (level)
		descend(level - 1);
	else
		raise(SIGUSR1);
	__asm__ volatile("");
}

static struct stack replay(size_t size, const struct memory_map *map)
{
	struct unwinder unwinder = {0};
	struct stack stack = {0};
	struct stack_memory memory = {.runtime_addr =
	                                      captured.registers.values[architecture_native->sp],
	                              .bytes = captured.bytes,
	                              .size = size};
	unwind(&unwinder, map, captured.registers, &memory, &stack);
	unwinder_deinit(&unwinder);
	return stack;
}

TEST(whole_capture_goes_through_a_signal_frame_to_the_root)
{
	struct stack stack = replay(captured.size, &process.map);
	assert_int_equal(stack.end, UNWIND_ROOT);
	const struct mapping *code = memory_map_find(&process.map, captured.return_addrs[0]);
	uint32_t level = 0;
	ARRAY_EACH (frame, stack.frames) {
		bool is_next = level < DEPTH && frame->module == code->image->module &&
		               frame->elf_addr == captured.return_addrs[level] - 1 - code->bias;
		assert_true(is_next || level == 0 || level == DEPTH);
		level += is_next;
	}
	assert_int_equal(level, DEPTH);
	ARRAY_FREE(stack.frames);
}

TEST(short_capture_is_marked_and_holds_no_wrong_frame)
{
	struct stack whole = replay(captured.size, &process.map);
	for (size_t size = 0; size + 8 < whole.bytes_used; size += 40) {
		struct stack stack = replay(size, &process.map);
		assert_int_equal(stack.end, UNWIND_OUT_OF_STACK);
		assert_int_equal(ARRAY_LAST(stack.frames).module, MODULE_MARKERS);
		for (uint32_t i = 0; i + 1 < stack.frames.count; i++)
			assert_int_equal(stack.frames.items[i].elf_addr,
			                 whole.frames.items[i].elf_addr);
		ARRAY_FREE(stack.frames);
	}
	ARRAY_FREE(whole.frames);
}

TEST(unmapped_code_is_unknown)
{
	struct stack stack = replay(captured.size, &(struct memory_map){0});
	assert_int_equal(stack.end, UNWIND_UNMAPPED);
	assert_int_equal(stack.frames.items[0].elf_addr, MARKER_UNKNOWN);
	ARRAY_FREE(stack.frames);
}

#ifdef __x86_64__
/* The assembler follows each instruction with a byte that holds its length. */
__asm__(".pushsection .rodata\n"
        ".macro sample text:vararg\n 0: \\text\n .byte . - 0b\n .endm\n"
        "samples:\n"
        "sample endbr64\n"
        "sample movabs $0x1122334455667788, %r9\n"
        "sample movw $1, -300(%rbp,%rax,2)\n"
        "sample mov %fs:0x28, %rax\n"
        "sample testb $1, 8(%rsp)\n"
        "sample negl 4(%rip)\n"
        "sample lock cmpxchg %ecx, (%r12)\n"
        "sample pextrd $1, %xmm0, %eax\n"
        "sample pshufb (%rax), %xmm9\n"
        "sample vzeroupper\n"
        "sample vpshufd $3, %ymm1, %ymm2\n"
        "sample vpermq $3, 64(%r8), %ymm2\n"
        "sample vaddps 128(%rax), %zmm1, %zmm2\n"
        "sample ret $4\n"
        "samples_end:\n"
        ".popsection");
extern const uint8_t samples[], samples_end[];

TEST(instructions_have_the_lengths_that_the_assembler_gave_them)
{
	struct cursor code = {samples, (uintptr_t)samples_end - (uintptr_t)samples, false};
	struct instruction instruction;
	while (code.left) {
		size_t before = code.left;
		assert_true(instruction_read(&code, 8, &instruction));
		size_t length = before - code.left;
		assert_int_equal(cursor_number(&code, 1), length);
	}
}
#endif

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(whole_capture_goes_through_a_signal_frame_to_the_root),
	        cmocka_unit_test(short_capture_is_marked_and_holds_no_wrong_frame),
	        cmocka_unit_test(unmapped_code_is_unknown),
#ifdef __x86_64__
	        cmocka_unit_test(instructions_have_the_lengths_that_the_assembler_gave_them),
#endif
	};
	image_set_init(&images, NULL);
	process.pid = getpid();
	mappings_read(&target, &process);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, RETURN_FROM_SIGNAL}, NULL);
	sigaction(SIGUSR2, &(struct sigaction){.sa_sigaction = capture, .sa_flags = SA_SIGINFO},
	          NULL);
	descend(DEPTH - 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
