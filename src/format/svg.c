/* A flame graph in one file, roots at the top. Names are only ever the text of an element, and
 * the script is constant, so no name can become markup or code. */
#include "ptop/base/short_name.h"
#include "ptop/base/text.h"
#include "ptop/format/format.h"
#include "ptop/format/units.h"
#include "ptop/profile/query.h"

#include <string.h>
#include <zlib.h>

#define ROW_HEIGHT 18
#define HEADER_HEIGHT 60
#define MIN_PERCENT 0.02
#define MAX_ROWS 1000
#define LABEL_WIDTH 120

static const char style[] = "svg { font: 12px sans-serif; background: #fff }\n"
                            ".frame { cursor: pointer }\n"
                            ".frame rect { width: 100%; height: 17px; stroke: #fff }\n"
                            ".frame:hover rect { stroke: #000 }\n"
                            ".frame text { pointer-events: none }\n"
                            ".inlined text { font-style: italic }\n"
                            ".above { opacity: 0.5 }\n"
                            ".match rect { fill: #e879f9 }\n"
                            ".match text { font-weight: bold }\n"
                            ".narrow text, .hidden { display: none }\n"
                            "input { width: 100%; box-sizing: border-box }\n";

static const char script[] =
        "const frames = [...document.querySelectorAll('.frame')].map(node => ({\n"
        "  node, start: +node.dataset.start, share: +node.dataset.share,\n"
        "  depth: +node.dataset.depth, name: node.querySelector('desc').textContent}));\n"
        "const box = document.getElementById('search');\n"
        "const found = document.getElementById('found');\n"
        "let focused = frames[0];\n"
        "function holds(outer, inner) {\n"
        "  const middle = inner.start + inner.share / 2;\n"
        "  return outer.depth <= inner.depth && middle > outer.start &&\n"
        "    middle < outer.start + outer.share;\n"
        "}\n"
        "function zoom(focus) {\n"
        "  focused = focus;\n"
        "  for (const frame of frames) {\n"
        "    const within = holds(focus, frame), above = !within && holds(frame, focus);\n"
        "    const start = above ? 0 : (frame.start - focus.start) / focus.share;\n"
        "    const width = above ? 1 : frame.share / focus.share;\n"
        "    frame.node.classList.toggle('hidden', !within && !above);\n"
        "    frame.node.classList.toggle('above', above);\n"
        "    frame.node.classList.toggle('narrow', width * innerWidth < 24);\n"
        "    frame.node.setAttribute('x', 100 * start + '%');\n"
        "    frame.node.setAttribute('width', 100 * width + '%');\n"
        "  }\n"
        "}\n"
        "function search() {\n"
        "  const wanted = box.value.toLowerCase(), matches = [];\n"
        "  for (const frame of frames.slice(1))\n"
        "    if (frame.node.classList.toggle('match',\n"
        "        wanted !== '' && frame.name.toLowerCase().includes(wanted)))\n"
        "      matches.push(frame);\n"
        "  let end = 0, sum = 0;\n"
        "  for (const match of matches.sort((a, b) => a.start - b.start)) {\n"
        "    sum += Math.max(0, match.start + match.share - Math.max(match.start, end));\n"
        "    end = Math.max(end, match.start + match.share);\n"
        "  }\n"
        "  found.textContent = wanted ? sum.toFixed(1) + '% in the frames that match' : '';\n"
        "}\n"
        "for (const frame of frames)\n"
        "  frame.node.addEventListener('click', () => zoom(frame));\n"
        "box.addEventListener('input', search);\n"
        "addEventListener('resize', () => zoom(focused));\n"
        "addEventListener('keydown', event => {\n"
        "  if (event.key === 'Escape') {\n"
        "    box.value = '';\n"
        "    search();\n"
        "    zoom(frames[0]);\n"
        "  } else if (event.key === '/' && event.target !== box) {\n"
        "    event.preventDefault();\n"
        "    box.focus();\n"
        "  }\n"
        "});\n"
        "zoom(focused);\n";

struct box {
	const struct tally_row *row;
	const char *name;
	uint32_t depth;
	double start, next_start; /* in percent; the second is for its next callee */
};

struct boxes {
	ARRAY(struct box) list;
	uint32_t depth;
};

static void write_text(FILE *stream, const char *text)
{
	AUTO_FREE char *clean = text_clean(text);
	for (const char *at = clean; *at; at++) {
		if (strchr("<>&", *at))
			fprintf(stream, "&#%d;", *at);
		else
			putc_unlocked(*at, stream);
	}
}

/* Callers come before their callees, and those in order of name. */
static int by_caller_then_name(const void *left, const void *right)
{
	const struct box *a = left, *b = right;
	int order = COMPARE(key_high(a->row->key) + 1, key_high(b->row->key) + 1);
	order = order ? order : strcmp(a->name, b->name);
	return order ? order : COMPARE(a->row->key, b->row->key);
}

static struct boxes lay_out(const struct window *window, const struct tally *tree)
{
	struct boxes boxes = {0};
	ARRAY_EACH (row, tree->rows)
		if (window_percent(window, row->total.weight) >= MIN_PERCENT)
			ARRAY_PUSH(
			        boxes.list,
			        {.row = row,
			         .name = window->catalog->functions.items[key_low(row->key)].name});
	ARRAY_SORT(boxes.list, by_caller_then_name);

	struct box whole = {0};
	AUTO_FREE struct box **placed = allocate(tree->rows.count, sizeof *placed);
	ARRAY_EACH (box, boxes.list) {
		uint32_t caller_row = key_high(box->row->key);
		struct box *caller = caller_row == NONE ? &whole : placed[caller_row];
		if (!caller || caller->depth == MAX_ROWS)
			continue;
		box->depth = caller->depth + 1;
		box->start = box->next_start = caller->next_start;
		caller->next_start += window_percent(window, box->row->total.weight);
		placed[box->row - tree->rows.items] = box;
		boxes.depth = MAX(boxes.depth, box->depth);
	}
	return boxes;
}

/* A name keeps its shade from one graph to the next. */
static unsigned hue_of(const struct catalog *catalog, uint32_t number)
{
	const struct function *function = &catalog->functions.items[number];
	unsigned shade =
	        (unsigned)crc32_z(0, (const Bytef *)function->name, strlen(function->name));
	unsigned base = function->module < MODULE_FIRST_MAPPED ? 190 : function->inlined ? 90 : 10;
	return base + shade % 40;
}

static void write_frame(FILE *stream, const struct window *window, const struct box *box,
                        const struct function *function, unsigned hue)
{
	double weight = box->row->total.weight, share = window_percent(window, weight);
	AUTO_FREE char *amount = amount_describe(window, weight);
	AUTO_FREE char *label = short_name_fit(box->name, LABEL_WIDTH);
	fprintf(stream,
	        "<svg class=\"frame%s\" x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\" "
	        "data-start=\"%.6f\" data-share=\"%.6f\" data-depth=\"%u\"><title>",
	        function->inlined ? " inlined" : "", box->start,
	        HEADER_HEIGHT + box->depth * ROW_HEIGHT, share, ROW_HEIGHT, box->start, share,
	        box->depth);
	write_text(stream, function->signature);
	fprintf(stream, "%s\n%.2f%%, ", function->inlined ? " (inlined)" : "", share);
	write_text(stream, amount);
	fputs("</title><desc>", stream);
	write_text(stream, box->name);
	fprintf(stream,
	        "</desc><rect width=\"100%%\" height=\"%d\" fill=\"hsl(%u,75%%,72%%)\"/>"
	        "<text x=\"4\" y=\"13\">",
	        ROW_HEIGHT - 1, hue);
	write_text(stream, label);
	fputs("</text></svg>\n", stream);
}

static void write_header(FILE *stream, const struct window *window, uint32_t depth)
{
	AUTO_FREE char *command = short_name_clip(window->snapshot->run.command, LABEL_WIDTH);
	AUTO_FREE char *amount = amount_describe(window, window->sum.weight);
	fprintf(stream,
	        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
	        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n"
	        "<style>\n%s</style>\n<text x=\"4\" y=\"20\" font-size=\"16\">",
	        HEADER_HEIGHT + (depth + 2) * ROW_HEIGHT, style);
	write_text(stream, command);
	fputs("</text>\n<text x=\"4\" y=\"46\">", stream);
	write_text(stream, window->sum.weight > 0 ? amount : window_why_empty(window));
	fputs(". Click to zoom, Esc to reset. Inlined calls are in italics.</text>\n"
	      "<foreignObject x=\"75%\" y=\"4\" width=\"24.5%\" height=\"28\">"
	      "<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" "
	      "placeholder=\"Search (/)\"/></foreignObject>\n"
	      "<text id=\"found\" x=\"75%\" y=\"46\"/>\n",
	      stream);
}

bool svg_write(FILE *stream, const struct report *report, struct failure *why)
{
	(void)why;
	const struct window *window = report->window;
	AUTO_TALLY struct tally tree = query_call_tree(window);
	struct boxes boxes = lay_out(window, &tree);
	write_header(stream, window, boxes.depth);

	struct box whole = {.row = &(struct tally_row){.total = window->sum}, .name = "all"};
	write_frame(stream, window, &whole, &(struct function){.signature = whole.name}, 50);
	ARRAY_EACH (box, boxes.list) {
		uint32_t function = key_low(box->row->key);
		if (box->depth)
			write_frame(stream, window, box,
			            &window->catalog->functions.items[function],
			            hue_of(window->catalog, function));
	}
	fprintf(stream, "<script><![CDATA[\n{\n%s}\n]]></script>\n</svg>\n", script);
	ARRAY_FREE(boxes.list);
	return true;
}
