#include "ptop/sample/transfer.h"

#include "ptop/base/file.h"
#include "ptop/sample/inject.h"
#include "ptop/target/memory.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#define LARGEST_TRANSFER 0x7ffff000 /* Linux moves no more in one call */
#define MEMORY_DEVICES 1
#define DEVICE_ZERO 5
#define DEVICE_URANDOM 9
/* They go on the thread's stack, and take less than a signal would. */
#define MOST_PIECES_LEFT 128

struct vector {
	struct msghdr message;
	struct iovec pieces[IOV_MAX];
};

bool transfer_is_fragile(const struct task_call *call)
{
	switch (call->number) {
	case SYS_write:
	case SYS_sendto:
		return call->arguments[2] > PIPE_BUF;
	case SYS_recvfrom:
		return call->arguments[3] & MSG_WAITALL;
	case SYS_recvmsg:
		return call->arguments[2] & MSG_WAITALL;
	case SYS_writev:
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_sendfile:
	case SYS_splice:
	case SYS_vmsplice:
	case SYS_copy_file_range:
		return true;
	default:
		return false;
	}
}

static uint64_t moved_size(const struct stopped *call)
{
	return (uint64_t)call->result;
}

static bool takes_message(const struct stopped *call)
{
	return call->number == SYS_sendmsg || call->number == SYS_recvmsg;
}

static bool takes_vector(const struct stopped *call)
{
	return takes_message(call) || call->number == SYS_writev || call->number == SYS_readv;
}

static void read_vector(const struct stopped *call, struct vector *vector)
{
	struct msghdr *message = &vector->message;
	*message = (struct msghdr){0};
	if (takes_message(call))
		target_memory_read(call->tid, call->arguments[1], message, sizeof *message);
	else
		*message = (struct msghdr){.msg_iov = (void *)call->arguments[1],
		                           .msg_iovlen = call->arguments[2]};
	size_t size = MIN(message->msg_iovlen, IOV_MAX) * sizeof(struct iovec);
	message->msg_iovlen =
	        target_memory_read(call->tid, (uint64_t)message->msg_iov, vector->pieces, size) /
	        sizeof(struct iovec);
}

static uint64_t asked_size(const struct stopped *call)
{
	if (!takes_vector(call))
		return call->number == SYS_sendfile    ? call->arguments[3]
		       : call->number == SYS_getrandom ? call->arguments[1]
		                                       : call->arguments[2];
	struct vector vector;
	uint64_t sum = 0;
	read_vector(call, &vector);
	for (size_t i = 0; i < vector.message.msg_iovlen; i++)
		sum += vector.pieces[i].iov_len;
	return sum;
}

static bool is_short(const struct stopped *call)
{
	return moved_size(call) < LARGEST_TRANSFER && moved_size(call) < asked_size(call);
}

static char *descriptor_path(const struct stopped *call)
{
	return string_format("/proc/%d/fd/%d", call->tid, (int)call->arguments[0]);
}

static struct stat descriptor_status(const struct stopped *call)
{
	AUTO_FREE char *path = descriptor_path(call);
	struct stat status;
	return stat(path, &status) == 0 ? status : (struct stat){0};
}

bool transfer_can_be_repeated(const struct stopped *call)
{
	int64_t number = call->number;
	if (number == SYS_getrandom)
		return is_short(call);
	if ((number != SYS_read && number != SYS_pread64 && number != SYS_readv) || !is_short(call))
		return false;
	struct stat status = descriptor_status(call);
	return S_ISCHR(status.st_mode) && major(status.st_rdev) == MEMORY_DEVICES &&
	       minor(status.st_rdev) >= DEVICE_ZERO && minor(status.st_rdev) <= DEVICE_URANDOM;
}

/* MSG_WAITALL means nothing to a socket that carries datagrams. */
static bool is_stream(const struct stopped *call)
{
	AUTO_FREE char *path = descriptor_path(call);
	char protocol[32] = "";
	getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
	return strstr(protocol, "TCP") || strstr(protocol, "STREAM");
}

static bool promises_all(const struct stopped *call)
{
	uint64_t flags = takes_message(call) ? call->arguments[2] : call->arguments[3];
	switch (call->number) {
	case SYS_write:
	case SYS_writev:
	case SYS_sendfile:
		return true;
	case SYS_sendto:
	case SYS_sendmsg:
		return !(flags & MSG_DONTWAIT);
	case SYS_recvfrom:
	case SYS_recvmsg:
		return (flags & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL &&
		       is_stream(call);
	default:
		return false;
	}
}

/* A write to a file is short only for lack of room, and one that may not wait often is. */
static bool can_be_interrupted(const struct stopped *call)
{
	char info[256];
	return (call->number == SYS_sendfile || !S_ISREG(descriptor_status(call).st_mode)) &&
	       file_read_line(info, sizeof info, "/proc/%d/fdinfo/%d", call->tid,
	                      (int)call->arguments[0]) &&
	       !(procfs_number(info, "flags", 8) & O_NONBLOCK);
}

bool transfer_was_shortened(const struct stopped *call)
{
	return promises_all(call) && is_short(call) &&
	       (call->lacks_first_argument || can_be_interrupted(call)) &&
	       !stopped_has_signal_to_handle(call);
}

/* Drops what has been moved, and returns how many pieces are left. */
static size_t advance_vector(struct vector *vector, uint64_t done)
{
	size_t left = 0;
	for (size_t i = 0; i < vector->message.msg_iovlen; i++) {
		struct iovec piece = vector->pieces[i];
		size_t moved = MIN(done, piece.iov_len);
		done -= moved;
		if (moved < piece.iov_len)
			vector->pieces[left++] = (struct iovec){(char *)piece.iov_base + moved,
			                                        piece.iov_len - moved};
	}
	return left;
}

static bool finish_vector(struct thread *thread, const struct stopped *call)
{
	struct vector vector;
	read_vector(call, &vector);
	size_t left = advance_vector(&vector, moved_size(call));
	/* Descriptors that came with the rest of a message would be lost. */
	if (left > MOST_PIECES_LEFT || (call->number == SYS_recvmsg && vector.message.msg_control))
		return false;

	size_t size = offsetof(struct vector, pieces) + left * sizeof(struct iovec);
	uint64_t message_addr = inject_data_addr(call, size);
	uint64_t pieces_addr = message_addr + offsetof(struct vector, pieces);
	vector.message = (struct msghdr){.msg_iov = (void *)pieces_addr, .msg_iovlen = left};
	struct remote_call rest = {
	        .number = call->number,
	        .arguments = {call->arguments[0], takes_message(call) ? message_addr : pieces_addr,
	                      takes_message(call) ? call->arguments[2] : left},
	        .data = &vector,
	        .data_size = size,
	};
	return inject_addition(thread, call, &rest);
}

bool transfer_finish(struct thread *thread, const struct stopped *call)
{
	if (takes_vector(call))
		return finish_vector(thread, call);

	struct remote_call rest = {.number = call->number,
	                           .arguments = {call->arguments[0], call->arguments[1],
	                                         call->arguments[2], call->arguments[3]}};
	if (call->number == SYS_sendfile) {
		rest.arguments[3] = MIN(call->arguments[3], LARGEST_TRANSFER) - moved_size(call);
	} else {
		rest.arguments[1] += moved_size(call);
		rest.arguments[2] = MIN(call->arguments[2], LARGEST_TRANSFER) - moved_size(call);
	}
	return inject_addition(thread, call, &rest);
}
