#include "ptop/cli/session.h"

#include "ptop/base/text.h"
#include "ptop/cli/signals.h"
#include "ptop/profile/reading_words.h"
#include "ptop/target/attach.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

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
	if (!options_probe_count(options) || options->after_ns ||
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
		while (launch_await_news(&session->launch, 0))
			continue;
		launch_signal(&session->launch, SIGCONT);
	}
	session->launch.stop_signal = 0;
}

struct snapshot *session_finish(struct session *session, bool detailed)
{
	sampler_stop(session->sampler);
	return collector_finish(session->collector, detailed);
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
