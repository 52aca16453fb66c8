#include "ptop/cli/session.h"

#include "ptop/base/text.h"
#include "ptop/cli/signals.h"
#include "ptop/profile/reading_words.h"
#include "ptop/target/attach.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <termios.h>
#include <unistd.h>

static bool find_target(struct session *session, pid_t pid, struct pid_list *pids,
                        struct failure *why)
{
	const struct options *options = session->options;
	if (options->command) {
		session->command = text_join_command(options->command);
		session->launched =
		        launch_prepare(&session->launch, options->command, session->terminal, why);
		ARRAY_PUSH(pids->pids, session->launch.pid);
		return session->launched;
	}

	AUTO_FREE char *picked = string_format("%d", pid);
	if (!(options->thread
	              ? attach_find_thread(options->thread, pids, why)
	              : attach_find_processes(options->processes ? options->processes : picked,
	                                      pids, why)))
		return false;
	session->command = procfs_command(pids->pids.items[0]);
	return true;
}

static void raise_descriptor_limit(void)
{
	struct rlimit limit;
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static uint32_t list_probes(const struct options *options, struct where probes[MAX_READINGS])
{
	uint32_t count = 0;
	ARRAY_EACH (text, options->counted.words)
		probes[count++] = where_parse(*text, false);
	ARRAY_EACH (text, options->timed.words)
		probes[count++] = where_parse(*text, true);
	return count;
}

/* The screen of an attached target does not wait for debug info, and shows a refusal itself. */
static bool check_probes(struct session *session, struct failure *why)
{
	const struct options *options = session->options;
	if ((!options->counted.words.count && !options->timed.words.count) || options->after_ns ||
	    (session->terminal >= 0 && !session->launched))
		return true;

	struct readings readings = {0};
	sampler_read_probes(session->sampler, &readings, true);
	bool accepted = true;
	ARRAY_EACH (reading, readings.list)
		if (accepted && reading->kind == READING_REFUSED)
			accepted =
			        fail(why, 0, "cannot %s %s: %s", reading->timed ? "time" : "count",
			             reading->where, reading->note);
	ARRAY_EACH (reading, readings.list)
		if (accepted && reading->kind == READING_ABSENT && session->terminal < 0)
			fprintf(stderr, "ptop: %s: %s\n", reading->where, reading_absence(false));
	ARRAY_FREE(readings.list);
	return accepted;
}

static bool start_sampler(struct session *session, pid_t pid, struct failure *why)
{
	const struct options *options = session->options;
	struct pid_list pids = {0};
	if (find_target(session, pid, &pids, why)) {
		struct where probes[MAX_READINGS];
		uint32_t probe_count = list_probes(options, probes);
		session->signals = signals_open();
		raise_descriptor_limit();
		session->sampler = sampler_start(
		        (struct sampler_settings){
		                .backend = options->backend,
		                .frequency_hz = options->frequency_hz,
		                .after_ns = options->after_ns,
		                .duration_ns = options->duration_ns,
		                .wall = options->wall,
		                .event = options->event,
		                .probes = probes,
		                .probe_count = probe_count,
		                .counts_exactly = session->launched && session->terminal < 0,
		                .pids = pids.pids.items,
		                .pid_count = pids.pids.count,
		                .only_tid = options->thread,
		                .keeper = session->launch.keeper,
		        },
		        &session->images, &session->queue, why);
	}
	ARRAY_FREE(pids.pids);
	return session->sampler != NULL;
}

int session_start(struct session *session, const struct options *options, int terminal, pid_t pid,
                  struct failure *why)
{
	*session = (struct session){.options = options, .terminal = terminal, .signals = -1};
	image_set_init(&session->images, options->debug_directories.words.items);
	sample_queue_init(&session->queue);

	int status = start_sampler(session, pid, why) ? 0 : EXIT_PTOP_FAILED;
	if (!status && session->launched &&
	    !launch_exec(&session->launch, options->command[0], why))
		status = why->error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
	if (!status) {
		sampler_note_exec(session->sampler);
		status = check_probes(session, why) ? 0 : EXIT_PTOP_FAILED;
	}
	if (status && session->launched)
		launch_cancel(&session->launch);
	if (status)
		return status;
	session->collector =
	        collector_start(session->sampler, &session->queue, &session->images,
	                        session->command, terminal >= 0 ? options->delay_ns : 0);
	return 0;
}

void session_suspend(struct session *session, bool typed)
{
	bool has_pty = session->launched && session->launch.pty_master >= 0;
	if (session->sampler)
		sampler_pause(session->sampler);
	if (has_pty && !session->launch.stop_signal)
		launch_signal(&session->launch, SIGTSTP);
	signals_suspend(typed);
	if (session->sampler)
		sampler_resume(session->sampler);
	if (has_pty) {
		/* Its stop has been dealt with, whether or not the news has been read. */
		while (!session->launch.ended &&
		       poll(&(struct pollfd){session->launch.channel, POLLIN, 0}, 1, 0) > 0)
			launch_read_news(&session->launch);
		launch_signal(&session->launch, SIGCONT);
	}
	session->launch.stop_signal = 0;
}

struct snapshot *session_finish(struct session *session, bool detailed)
{
	sampler_stop(session->sampler);
	return collector_finish(session->collector, detailed);
}

/* While ptop relays, the program's pty does the echoing and turns keys into signals. */
static void set_relay_modes(int terminal, const struct termios *original, bool relaying)
{
	struct termios modes = *original;
	if (relaying)
		cfmakeraw(&modes);
	tcsetattr(terminal, TCSADRAIN, &modes);
	signals_on_crash(terminal, original, relaying ? "" : NULL);
}

static int relay_input(struct session *session)
{
	char bytes[4 * KIB];
	ssize_t size = read(session->terminal, bytes, sizeof bytes);
	if (size > 0)
		launch_type(&session->launch, bytes, (size_t)size);
	return size > 0 ? session->terminal : -1;
}

void session_await_program(struct session *session)
{
	struct launch *launch = &session->launch;
	struct termios modes = {0};
	int relayed = !launch->ended && tcgetattr(session->terminal, &modes) == 0
	                      ? session->terminal
	                      : -1;
	struct pollfd sources[] = {{launch->channel, POLLIN, 0},
	                           {session->signals, POLLIN, 0},
	                           {relayed, POLLIN, 0},
	                           {-1, POLLOUT, 0}};
	set_relay_modes(relayed, &modes, true);
	launch_leave_screen(launch);

	while (!launch->flushed) {
		sources[3].fd = launch_typing_descriptor(launch);
		poll(sources, LENGTH(sources), -1);
		launch_type(launch, NULL, 0);
		bool from_terminal = false;
		int signal = signals_read(session->signals, &from_terminal);
		if (sources[0].revents)
			launch_read_news(launch);
		if (sources[2].revents)
			sources[2].fd = relay_input(session);

		if (signal == SIGTSTP || (relayed >= 0 && launch->stop_signal == SIGTSTP)) {
			set_relay_modes(relayed, &modes, false);
			session_suspend(session, signal != SIGTSTP);
			set_relay_modes(relayed, &modes, true);
		} else if (signal == SIGWINCH) {
			launch_copy_size(launch, session->terminal);
		} else if (signal && (launch->pty_master >= 0 || !from_terminal)) {
			launch_signal(launch, signal);
		}
	}
	set_relay_modes(relayed, &modes, false);
}

void session_deinit(struct session *session)
{
	if (session->collector)
		collector_destroy(session->collector);
	if (session->sampler)
		sampler_destroy(session->sampler);
	if (session->launched)
		launch_close(&session->launch);
	sample_queue_deinit(&session->queue);
	image_set_deinit(&session->images);
	free(session->command);
}
