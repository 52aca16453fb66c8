/* Does what the screen asks for and cannot do itself. */
#pragma once

#include "ptop/cli/saver.h"
#include "ptop/cli/screen.h"
#include "ptop/ui/app.h"
#include "ptop/ui/terminal.h"

struct screen {
	struct screen_settings settings;
	struct terminal *terminal;
	int signals;
	struct session *session; /* NULL for a file */
	struct app app;
	struct saver saver;
	struct snapshot *waiting; /* not shown yet, so that rows hold still */
	int64_t hold_until_ns, updated_ns;
	bool done;
	int signal;
};

struct launch *screen_launch(struct screen *screen); /* NULL unless ptop started the target */
void screen_suspend(struct screen *screen, bool typed);
void screen_serve(struct screen *screen, const struct request *request);
