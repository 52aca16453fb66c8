/* The end of what the launched program has written, as plain lines. */
#include "ptop/ui/view.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TAIL_SIZE (128 * KIB)
#define LINE_SIZE 1024

struct output_view {
	struct view view;
	uint64_t last_line;
};

/* Steps over a control sequence, an operating-system command or a two-byte escape. */
static const char *skip_escape(const char *at, const char *end)
{
	int kind = at + 1 < end ? at[1] : '\0';
	for (at += 2; at < end && kind == '['; at++)
		if (*at >= '@' && *at <= '~')
			return at + 1;
	for (; at < end && kind == ']'; at++)
		if (*at == '\a' || *at == '\033' || *at == '\n')
			return at + (*at == '\a');
	return MIN(at + (kind == '('), end);
}

/* A carriage return starts the line afresh, as progress bars expect. */
static const char *read_line(const char *at, const char *end, char *line)
{
	size_t length = 0;
	while (at < end && *at != '\n') {
		if (*at == '\033') {
			at = skip_escape(at, end);
			continue;
		}
		if (*at == '\r' && at + 1 < end && at[1] != '\n' && at[1] != '\r')
			length = 0;
		else if (*at == '\b')
			length -= length > 0;
		else if (*at == '\t' && length + 8 < LINE_SIZE)
			length += strlen(strcpy(line + length, &"        "[length % 8]));
		else if (*at != '\r' && *at != '\a' && *at && length + 1 < LINE_SIZE)
			line[length++] = *at;
		at++;
	}
	line[length] = '\0';
	return at + 1;
}

static void rebuild(struct view *view, struct scene *scene)
{
	struct stat status = {0};
	fstat(scene->spool, &status);
	off_t start = MAX(status.st_size - (off_t)TAIL_SIZE, 0);
	AUTO_FREE char *bytes = allocate(TAIL_SIZE, 1);
	ssize_t size = pread(scene->spool, bytes, TAIL_SIZE, start);

	char line[LINE_SIZE];
	if (start > 0)
		list_add_heading(&view->list,
		                 "Earlier output is kept, and printed when ptop leaves.");
	for (const char *at = bytes; at < bytes + size;) {
		uint64_t offset = (uint64_t)(start + (at - bytes));
		at = read_line(at, bytes + size, line);
		if (offset > (uint64_t)start || start == 0)
			ARRAY_PUSH(view->list.rows, {.id = offset,
			                             .subject = NO_SELECTION,
			                             .text = list_text(&view->list, "%s", line)});
	}
	/* From the last line, the cursor rides on with the output. */
	struct output_view *self = container_of(view, struct output_view, view);
	bool rides = !view->list.follows || view->list.followed == self->last_line;
	self->last_line = view->list.rows.count ? ARRAY_LAST(view->list.rows).id : 0;
	if (rides)
		list_follow(&view->list, self->last_line);
}

static void paint_line(struct pen *pen, const struct row *row, void *context)
{
	(void)context;
	pen_put(pen, STYLE_PLAIN, row->text);
}

static void draw(struct view *view, struct scene *scene, struct area area)
{
	(void)scene;
	list_draw(&view->list, area, paint_line, NULL);
	if (!view->list.rows.count)
		area_paragraph(area, STYLE_DIM, "The program has written nothing to its terminal.");
}

static const struct view_class output_class = {
        .name = "Output",
        .footer = {ACTION_TYPE, ACTION_INTERRUPT, ACTION_FILTER},
        .searches = true,
        .is_main = true,
        .shows_output = true,
        .rebuild = rebuild,
        .draw = draw,
};

struct view *output_view_create(void)
{
	return view_create(&output_class, sizeof(struct output_view), NO_SELECTION);
}
