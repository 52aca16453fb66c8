#include "ptop/format/gzip.h"

#include "ptop/base/thread.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define MEMORY_LEVEL 7 /* zlib sweeps its hash table for each window, so a larger is slower */

bool gzip_init(struct gzip *gzip, FILE *stream, struct failure *why)
{
	*gzip = (struct gzip){.stream = stream};
	return deflateInit2(&gzip->zip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
	                    Z_DEFAULT_STRATEGY) == Z_OK ||
	       fail(why, 0, "cannot compress the profile: out of memory");
}

static void compress_piece(struct gzip *gzip, int flush)
{
	gzip->zip.next_in = gzip->piece.bytes.items;
	gzip->zip.avail_in = gzip->piece.bytes.count;
	do {
		uint8_t chunk[16 * KIB];
		gzip->zip.next_out = chunk;
		gzip->zip.avail_out = sizeof chunk;
		deflate(&gzip->zip, flush);
		fwrite(chunk, 1, sizeof chunk - gzip->zip.avail_out, gzip->stream);
	} while (!gzip->zip.avail_out);
	gzip->piece.bytes.count = 0;
}

static void *compress_in_background(void *gzip)
{
	compress_piece(gzip, Z_NO_FLUSH);
	return NULL;
}

static void take_piece(struct gzip *gzip, struct wire *piece)
{
	if (gzip->busy)
		pthread_join(gzip->thread, NULL);
	struct wire emptied = gzip->piece;
	gzip->piece = *piece;
	*piece = emptied;
}

void gzip_add(struct gzip *gzip, struct wire *piece)
{
	take_piece(gzip, piece);
	gzip->thread = thread_start(compress_in_background, gzip);
	gzip->busy = true;
}

void gzip_finish(struct gzip *gzip, struct wire *piece)
{
	take_piece(gzip, piece);
	compress_piece(gzip, Z_FINISH);
	deflateEnd(&gzip->zip);
	wire_deinit(&gzip->piece);
}
