/* Asks for more than each datagram holds, with MSG_WAITALL. Such a short count is no damage, and
 * making it whole would join two messages. */
#include "harm.h"
#include <sys/socket.h>

int main(int argc, char **argv)
{
	int ends[2];
	char bytes[8192] = "";
	CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
	for (int64_t end = deadline_ns(argc, argv); now_ns() < end;) {
		for (int i = 0; i < 2; i++)
			CHECK(send(ends[0], bytes, 100, 0) == 100);
		for (int i = 0; i < 2; i++)
			CHECK(recv(ends[1], bytes, sizeof bytes, MSG_WAITALL) == 100);
		BURN(6000);
	}
}
