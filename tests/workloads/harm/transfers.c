/* transfers CALL SIGNAL WARM_UP_MS: computes, then makes large blocking transfers with a child, and
 * prints how many came back short. During each, the child sends SIGNAL (0 for none), which this
 * process ignores. Every byte is checked. */
#define _GNU_SOURCE
#include "harm.h"
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define SIZE (2 << 20)
#define ROUNDS 20

static char pattern[SIZE], received[SIZE];
static const char *call;
static int pattern_file;

static bool is(const char *name)
{
	return strcmp(call, name) == 0;
}

NOINLINE ssize_t transfer(int channel, char *bytes, size_t size)
{
	size_t third = size / 3;
	struct iovec pieces[] = {
	        {bytes, third}, {bytes + third, third}, {bytes + 2 * third, size - 2 * third}};
	struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 3};
	if (is("write"))
		return write(channel, bytes, size);
	if (is("writev"))
		return writev(channel, pieces, 3);
	if (is("send"))
		return send(channel, bytes, size, 0);
	if (is("sendmsg"))
		return sendmsg(channel, &message, 0);
	if (is("sendfile"))
		return sendfile(channel, pattern_file, &(off_t){bytes - pattern}, size);
	if (is("recv"))
		return recv(channel, bytes, size, MSG_WAITALL);
	CHECK(is("recvmsg"));
	return recvmsg(channel, &message, MSG_WAITALL);
}

static void check_received(void)
{
	CHECK(memcmp(received, pattern, SIZE) == 0);
	memset(received, 0, SIZE);
}

/* Half way through, the parent is certainly inside its call. */
static void serve_round(int channel, bool sends, int signal)
{
	for (size_t done = 0, end = SIZE / 2; done < SIZE;) {
		size_t size = end - done < 4096 ? end - done : 4096;
		ssize_t moved = sends ? write(channel, pattern + done, size)
		                      : read(channel, received + done, size);
		CHECK(moved > 0);
		done += moved;
		if (done == SIZE / 2) {
			kill(getppid(), signal);
			usleep(3000);
			end = SIZE;
		}
	}
	if (!sends)
		check_received();
}

static int run_round(int channel, bool receives)
{
	int calls = 0;
	for (size_t done = 0; done < SIZE; calls++) {
		ssize_t moved =
		        transfer(channel, (receives ? received : pattern) + done, SIZE - done);
		CHECK(moved > 0);
		done += moved;
	}
	if (receives)
		check_received();
	burn_ms(2);
	return calls - 1;
}

int main(int argc, char **argv)
{
	CHECK(argc == 4);
	call = argv[1];
	for (size_t i = 0; i < SIZE; i += 61)
		pattern[i] = (char)(i % 251);
	pattern_file = memfd_create("pattern", 0);
	CHECK(!is("sendfile") || write(pattern_file, pattern, SIZE) == SIZE);

	int ends[2], status, shortened = 0;
	bool receives = is("recv") || is("recvmsg");
	CHECK((is("write") || is("writev") ? pipe(ends)
	                                   : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) == 0);
	if (fork() == 0) {
		close(ends[1]);
		for (int round = 0; round < ROUNDS; round++)
			serve_round(ends[0], receives, atoi(argv[2]));
		return 0;
	}
	close(ends[0]);
	burn_ms(atoi(argv[3]));
	for (int round = 0; round < ROUNDS; round++)
		shortened += run_round(ends[1], receives);
	CHECK(wait(&status) > 0 && status == 0);
	printf("shortened %d\n", shortened);
}
