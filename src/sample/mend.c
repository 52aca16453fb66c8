#include "ptop/sample/mend.h"

#include "ptop/sample/transfer.h"

#include <errno.h>
#include <sys/syscall.h>

/* Calls that a stop makes fail with EINTR having done nothing: signal(7), and the I/O rings. */
static const int16_t restartable[] = {
        SYS_epoll_pwait,  SYS_epoll_pwait2,   SYS_rt_sigtimedwait, SYS_semop,   SYS_semtimedop,
        SYS_io_getevents, SYS_io_uring_enter, SYS_accept,          SYS_accept4, SYS_connect,
        SYS_read,         SYS_readv,          SYS_recvfrom,        SYS_recvmsg, SYS_recvmmsg,
        SYS_write,        SYS_writev,         SYS_sendto,          SYS_sendmsg, SYS_sendmmsg,
        SYS_sendfile,     SYS_splice,
#ifdef SYS_epoll_wait
        SYS_epoll_wait,
#endif
};
/* The same calls by their i386 numbers, with socketcall and ipc. */
static const int16_t restartable_i386[] = {256, 319, 441, 177, 421, 420, 247, 426, 364,
                                           362, 3,   145, 371, 372, 337, 417, 4,   146,
                                           369, 370, 345, 187, 239, 313, 102, 117};

static bool is_restartable(const struct stopped *stopped)
{
	bool narrow = stopped->architecture == &architecture_i386;
	const int16_t *calls = narrow ? restartable_i386 : restartable;
	size_t count = narrow ? LENGTH(restartable_i386) : LENGTH(restartable);
	for (size_t i = 0; i < count; i++)
		if (calls[i] == stopped->number)
			return true;
	return false;
}

enum mend_result mend_call(const struct stopped *stopped)
{
	if (stopped->phase != CALL_ENDED)
		return stopped->phase == CALL_RESTARTING ? MEND_RESTARTED : MEND_NOT_NEEDED;
	if (stopped->result == -EINTR && is_restartable(stopped))
		return stopped_repeat_call(stopped) ? MEND_RESTARTED : MEND_FAILED;
	if (stopped->result <= 0 || stopped->architecture == &architecture_i386)
		return MEND_NOT_NEEDED;
	if (transfer_can_be_repeated(stopped))
		return stopped_repeat_call(stopped) ? MEND_REPEATED : MEND_FAILED;
	return transfer_was_shortened(stopped) ? MEND_SHORTENED : MEND_NOT_NEEDED;
}
