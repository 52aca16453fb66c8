/* Stops a child in the middle of a wait or an exec, which a run meets only by a rare race. */
#include "ptop/sample/mend.h"
#include "ptop/sample/inject.h"
#include "ptop/sample/trace_wait.h"
#include "ptop/target/mappings.h"
#include "unit.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_SECONDS 60

/* Each waits for one byte, and returns 1 when it has come. */
typedef long wait_function(int socket);

static int watch(int socket)
{
	int epoll = epoll_create1(0);
	epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &(struct epoll_event){.events = EPOLLIN});
	return epoll;
}

static long poll_by_library(int socket)
{
	epoll_create1(0);
	return epoll_wait(watch(socket), &(struct epoll_event){0}, 1, -1);
}

static long poll_by_bare_call(int socket)
{
	return syscall(SYS_epoll_pwait, watch(socket), &(struct epoll_event){0}, 1, -1, NULL, 0);
}

static long poll_one_of_two_by_bare_call(int socket)
{
	epoll_create1(0);
	return poll_by_bare_call(socket);
}

static long read_plainly(int socket)
{
	return read(socket, &(char){0}, 1);
}

static long read_with_timeout(int socket)
{
	struct timeval timeout = {.tv_sec = PATIENCE_SECONDS};
	setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
	return read_plainly(socket);
}

static void await_sleep(pid_t child)
{
	for (struct task_stat stat;
	     procfs_stat(child, 0, &stat) && stat.state != 'S' && stat.state != 'Z';)
		usleep(1000);
}

/* The child's status is 0, or the error that its wait gave. */
static void assert_stop(wait_function *wait, enum mend_result wanted, int wanted_error)
{
	int ends[2], status;
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	pid_t child = fork();
	if (child == 0) {
		alarm(PATIENCE_SECONDS);
		_exit(wait(ends[0]) == 1 ? 0 : errno);
	}
	await_sleep(child);

	struct stopped stopped;
	bool is_traced = ptrace(PTRACE_SEIZE, child, NULL, NULL) == 0;
	if (is_traced) {
		ptrace(PTRACE_INTERRUPT, child, NULL, NULL);
		waitpid(child, &status, 0);
		assert_true(stopped_read(child, &stopped));
		assert_int_equal(mend_call(&stopped), wanted);
		ptrace(PTRACE_DETACH, child, NULL, NULL);
	}
	assert_int_equal(write(ends[1], "", 1), 1);
	waitpid(child, &status, 0);
	close(ends[0]);
	close(ends[1]);
	if (!is_traced)
		skip(); /* the kernel refuses ptrace */
	assert_int_equal(status, W_EXITCODE(wanted_error, 0));
}

TEST(call_that_the_kernel_restarts_is_left_to_it)
{
	assert_stop(read_plainly, MEND_RESTARTED, 0);
}

TEST(calls_that_would_fail_are_made_again)
{
	assert_stop(poll_by_library, MEND_RESTARTED, 0);
	assert_stop(poll_by_bare_call, MEND_RESTARTED, 0);
	assert_stop(read_with_timeout, MEND_RESTARTED, 0);
}

TEST(lost_argument_is_never_guessed)
{
	bool is_lost = architecture_native == &architecture_aarch64;
	assert_stop(poll_one_of_two_by_bare_call, is_lost ? MEND_FAILED : MEND_RESTARTED,
	            is_lost ? EINTR : 0);
}

static void await_exec(pid_t child)
{
	int status;
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status >> 8, SIGTRAP | PTRACE_EVENT_EXEC << 8);
}

TEST(traced_exec_is_made_again_with_its_arguments)
{
	int ends[2], status;
	assert_int_equal(pipe(ends), 0);
	pid_t child = fork();
	if (child == 0) {
		close(ends[1]);
		if (read_plainly(ends[0]) == 1)
			execl("/proc/self/exe", "mend", "42", NULL);
		_exit(1);
	}
	if (!trace_seize(child)) {
		close(ends[1]);
		skip(); /* the kernel refuses ptrace */
	}
	assert_int_equal(write(ends[1], "", 1), 1);
	await_exec(child);

	static struct image_set images;
	static struct target target = {.images = &images};
	static struct process process;
	image_set_init(&images, NULL);
	process.pid = child;
	assert_true(trace_stop_again(child));
	mappings_read(&target, &process);
	assert_true(inject_repeat_exec(&(struct thread){.tid = child, .process = &process}));
	ptrace(PTRACE_CONT, child, NULL, NULL);
	await_exec(child);
	ptrace(PTRACE_DETACH, child, NULL, NULL);
	waitpid(child, &status, 0);
	assert_int_equal(status, W_EXITCODE(42, 0));
}

int main(int argc, char **argv)
{
	if (argc == 2)
		_exit((int)strtol(argv[1], NULL, 10));
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(call_that_the_kernel_restarts_is_left_to_it),
	        cmocka_unit_test(calls_that_would_fail_are_made_again),
	        cmocka_unit_test(lost_argument_is_never_guessed),
	        cmocka_unit_test(traced_exec_is_made_again_with_its_arguments),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
