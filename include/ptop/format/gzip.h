/* Writes gzip to a stream. Compressing takes as long as encoding a profile does, so each piece is
 * compressed on a second thread while the caller makes the next. */
#pragma once

#include "ptop/format/wire.h"

#include <pthread.h>
#include <stdio.h>
#include <zlib.h>

#define GZIP_PIECE_SIZE (2 * MIB) /* worth a thread */

struct gzip {
	FILE *stream;
	z_stream zip;
	struct wire piece;
	pthread_t thread;
	bool busy;
};

bool gzip_init(struct gzip *gzip, FILE *stream, struct failure *why);
/* Both take the piece's bytes, leaving it empty. Errors in writing are left on the stream. */
void gzip_add(struct gzip *gzip, struct wire *piece);
void gzip_finish(struct gzip *gzip, struct wire *piece);
