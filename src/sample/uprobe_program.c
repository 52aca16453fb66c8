#include "ptop/sample/uprobe_program.h"

#include "ptop/base/file.h"
#include "ptop/base/memory.h"
#include "ptop/unwind/architecture.h"

#include <elf.h>
#include <errno.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RING_SIZE (2 * MIB)
#define ATTACH_UPROBE_MULTI 48 /* Linux 6.6; its headers may not be at hand */
#define SP_IN_PT_REGS (architecture_native->machine == EM_AARCH64 ? 31 * 8 : 19 * 8)

#define INSTRUCTION(code, to, from, offset, constant)                                              \
	((struct bpf_insn){code, BPF_REG_##to, BPF_REG_##from, (int16_t)(offset),                  \
	                   (int32_t)(constant)})
#define MOVE(to, from) INSTRUCTION(BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0)
#define APPLY(operation, to, constant) INSTRUCTION(BPF_ALU64 | (operation), to, 0, 0, constant)
#define CALL(helper) INSTRUCTION(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##helper)
#define LOAD_MAP(to, what, map)                                                                    \
	((struct bpf_insn){BPF_LD | BPF_DW, BPF_REG_##to, what, 0, map}), ((struct bpf_insn){0})
#define ADD_TO_TOTAL(field, from)                                                                  \
	INSTRUCTION(BPF_STX | BPF_ATOMIC | BPF_DW, 8, from, offsetof(struct uprobe_totals, field), \
	            BPF_ADD)
#define PASSAGE_OFFSET (-(int)sizeof(struct uprobe_passage))
#define RECORD(field, from)                                                                        \
	INSTRUCTION(BPF_STX | BPF_MEM | BPF_DW, 10, from,                                          \
	            PASSAGE_OFFSET + (int)offsetof(struct uprobe_passage, field), 0)

static int bpf(enum bpf_cmd command, const void *attributes, size_t size)
{
	return (int)syscall(SYS_bpf, command, attributes, size);
}

static int create_map(enum bpf_map_type type, size_t key_size, size_t value_size, size_t entries)
{
	union bpf_attr attributes;
	memset(&attributes, 0, sizeof attributes);
	attributes.map_type = type;
	attributes.key_size = (uint32_t)key_size;
	attributes.value_size = (uint32_t)value_size;
	attributes.max_entries = (uint32_t)entries;
	return bpf(BPF_MAP_CREATE, &attributes, sizeof attributes);
}

static int load_code(const struct uprobe_program *program)
{
	const struct bpf_insn counting[] = {
	        MOVE(6, 1),
	        CALL(get_attach_cookie),
	        RECORD(cookie, 0),
	        LOAD_MAP(8, BPF_PSEUDO_MAP_VALUE, program->totals),
	        APPLY(BPF_LSH, 0, 32),
	        APPLY(BPF_ARSH, 0, 32),
	        ADD_TO_TOTAL(count, 0),
	        APPLY(BPF_MOV, 7, 1),
	        ADD_TO_TOTAL(hits, 7),
	};
	const struct bpf_insn recording[] = {
	        INSTRUCTION(BPF_LDX | BPF_MEM | BPF_DW, 0, 6, SP_IN_PT_REGS, 0),
	        RECORD(sp, 0),
	        CALL(get_current_pid_tgid),
	        RECORD(pid_and_tid, 0),
	        CALL(ktime_get_ns),
	        RECORD(time_ns, 0),
	        LOAD_MAP(1, BPF_PSEUDO_MAP_FD, program->ring),
	        MOVE(2, 10),
	        APPLY(BPF_ADD, 2, PASSAGE_OFFSET),
	        APPLY(BPF_MOV, 3, sizeof(struct uprobe_passage)),
	        APPLY(BPF_MOV, 4, BPF_RB_NO_WAKEUP),
	        CALL(ringbuf_output),
	        INSTRUCTION(BPF_JMP | BPF_JEQ, 0, 0, 1, 0),
	        ADD_TO_TOTAL(lost, 7),
	};
	const struct bpf_insn ending[] = {APPLY(BPF_MOV, 0, 0),
	                                  INSTRUCTION(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)};

	struct bpf_insn code[LENGTH(counting) + LENGTH(recording) + LENGTH(ending)], *end = code;
	end = mempcpy(end, counting, sizeof counting);
	end = mempcpy(end, recording, program->ring < 0 ? 0 : sizeof recording);
	end = mempcpy(end, ending, sizeof ending);

	union bpf_attr attributes;
	memset(&attributes, 0, sizeof attributes);
	attributes.prog_type = BPF_PROG_TYPE_KPROBE;
	attributes.expected_attach_type = ATTACH_UPROBE_MULTI;
	attributes.insns = (uintptr_t)code;
	attributes.insn_cnt = (uint32_t)(end - code);
	attributes.license = (uintptr_t) "";
	return bpf(BPF_PROG_LOAD, &attributes, sizeof attributes);
}

/* The reader's position has a page; the writer's is followed by the data, mapped twice over. */
static size_t producer_size(void)
{
	return (size_t)getpagesize() + 2 * RING_SIZE;
}

static bool open_ring(struct uprobe_program *program)
{
	program->ring = create_map(BPF_MAP_TYPE_RINGBUF, 0, 0, RING_SIZE);
	program->consumer = mmap(NULL, (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
	                         program->ring, 0);
	program->producer =
	        mmap(NULL, producer_size(), PROT_READ, MAP_SHARED, program->ring, getpagesize());
	return program->consumer != MAP_FAILED && program->producer != MAP_FAILED;
}

bool uprobe_program_load(struct uprobe_program *program, bool records, struct failure *why)
{
	*program = (struct uprobe_program){-1, -1, -1, MAP_FAILED, MAP_FAILED};
	program->totals =
	        create_map(BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), sizeof(struct uprobe_totals), 1);
	if (program->totals >= 0 && (!records || open_ring(program)))
		program->descriptor = load_code(program);
	return program->descriptor >= 0 || fail(why, errno, "cannot load the program for uprobes");
}

void uprobe_program_close(struct uprobe_program *program)
{
	if (program->consumer != MAP_FAILED)
		munmap(program->consumer, (size_t)getpagesize());
	if (program->producer != MAP_FAILED)
		munmap(program->producer, producer_size());
	close_pointee(&program->descriptor);
	close_pointee(&program->totals);
	close_pointee(&program->ring);
}

int uprobe_program_attach(const struct uprobe_program *program, int pid, const char *path,
                          const uint64_t *file_offsets, const uint64_t *cookies, uint32_t count)
{
	struct {
		uint32_t program, target, type, flags;
		uint64_t path, file_offsets, semaphores, cookies;
		uint32_t count, uprobe_flags, pid, padding;
	} link = {.program = (uint32_t)program->descriptor,
	          .type = ATTACH_UPROBE_MULTI,
	          .path = (uintptr_t)path,
	          .file_offsets = (uintptr_t)file_offsets,
	          .cookies = (uintptr_t)cookies,
	          .count = count,
	          .pid = (uint32_t)pid};
	return bpf(BPF_LINK_CREATE, &link, sizeof link);
}

struct uprobe_totals uprobe_program_totals(const struct uprobe_program *program)
{
	struct uprobe_totals totals = {0};
	uint32_t key = 0;
	union bpf_attr attributes;
	memset(&attributes, 0, sizeof attributes);
	attributes.map_fd = (uint32_t)program->totals;
	attributes.key = (uintptr_t)&key;
	attributes.value = (uintptr_t)&totals;
	bpf(BPF_MAP_LOOKUP_ELEM, &attributes, sizeof attributes);
	return totals;
}

bool uprobe_program_take(struct uprobe_program *program, struct uprobe_passage *passage)
{
	if (program->ring < 0)
		return false;
	uint64_t *consumed = program->consumer;
	const char *record = (char *)program->producer + getpagesize() + *consumed % RING_SIZE;
	if (*consumed == __atomic_load_n((uint64_t *)program->producer, __ATOMIC_ACQUIRE) ||
	    __atomic_load_n((const uint32_t *)record, __ATOMIC_ACQUIRE) & BPF_RINGBUF_BUSY_BIT)
		return false;
	memcpy(passage, record + BPF_RINGBUF_HDR_SZ, sizeof *passage);
	__atomic_store_n(consumed, *consumed + BPF_RINGBUF_HDR_SZ + sizeof *passage,
	                 __ATOMIC_RELEASE);
	return true;
}
