#include "ptop/cli/editor.h"

#include "ptop/base/memory.h"

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

bool editor_run(int terminal, const char *path, uint32_t line, struct failure *why)
{
	/* The path comes from the target, so it is an argument, never part of the script. */
	AUTO_FREE char *position = string_format("+%u", MAX(line, 1));
	AUTO_FREE char *file = string_format("%s%s", *path == '/' ? "" : "./", path);
	char *const arguments[] = {"sh", "-c",     "eval \"${EDITOR:-${VISUAL:-vi}}\" '\"$@\"'",
	                           "sh", position, file,
	                           NULL};

	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
		posix_spawn_file_actions_adddup2(&actions, terminal, standard);

	sigset_t none, all;
	posix_spawnattr_t attributes;
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

	pid_t editor;
	int status = 0,
	    error = posix_spawn(&editor, "/bin/sh", &actions, &attributes, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	/* Ctrl-Z would leave nobody at the terminal, so a stopped editor is continued. */
	while (!error && waitpid(editor, &status, WUNTRACED) == editor && WIFSTOPPED(status))
		kill(0, SIGCONT);
	if (!error && status == 0)
		return true;
	fail(why, error, "The editor failed");
	return suggest(why, "set EDITOR to one that takes +LINE FILE");
}
