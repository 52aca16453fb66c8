#include "ptop/ui/picker.h"

#include "ptop/ui/cost_table.h"
#include "ptop/ui/footer.h"

#include <string.h>

static int by_use(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = COMPARE(b->self.weight, a->self.weight);
	return order ? order : COMPARE(b->total.weight, a->total.weight);
}

static void list_processes(struct picker *picker)
{
	struct list *list = &picker->list;
	list_clear(list);
	ARRAY_EACH (process, picker->candidates.processes)
		if (strcasestr(list_text(list, "%d %s", process->pid, process->command),
		               picker->filter.text))
			ARRAY_PUSH(
			        list->rows,
			        {.id = (uint64_t)process->pid,
			         .index = (uint32_t)(process - picker->candidates.processes.items),
			         .self.weight = process->cpu_use,
			         .total.weight = (double)process->cpu_ns});
	ARRAY_SORT(list->rows, by_use);
	list_settle(list);
}

pid_t picker_key(struct picker *picker, int key)
{
	enum action action = action_of_key(key);
	list_processes(picker);
	if (picker->filtering) {
		enum prompt_result result = prompt_key(&picker->filter, key);
		picker->filtering = result == PROMPT_OPEN;
		if (result == PROMPT_CANCELLED)
			picker->filter.text[0] = '\0';
	} else if (key >= KEY_CODE_CLICK) {
		list_click(&picker->list, key - KEY_CODE_CLICK);
	} else if (action == ACTION_FILTER || action == ACTION_BACK) {
		picker->filtering = action == ACTION_FILTER;
		picker->filter.text[0] = '\0';
	} else if (action == ACTION_OPEN || action == ACTION_RIGHT) {
		return list_current(&picker->list) ? (pid_t)list_current(&picker->list)->id : 0;
	} else if (!list_handle(&picker->list, action)) {
		return action == ACTION_LEAVE || action == ACTION_QUIT || action == ACTION_INTERRUPT
		               ? -1
		               : 0;
	}
	return 0;
}

static void paint_process(struct pen *pen, const struct row *row, void *context)
{
	const struct picker *picker = context;
	const struct candidate_process *process = &picker->candidates.processes.items[row->index];
	pen_print(pen, heat_style(100 * process->cpu_use), "%5.0f", 100 * process->cpu_use);
	pen_print(pen, STYLE_DIM, " %8d", process->pid);
	if (pen->end >= 60)
		pen_print(pen, STYLE_DIM, " %6u %7u", process->owner, process->thread_count);
	pen->x += 2;
	pen_field(pen, pen_room(pen), STYLE_PLAIN, process->command);
}

void picker_draw(struct picker *picker, struct canvas *canvas)
{
	struct area area = {canvas, 0, canvas->height};
	struct pen title = area_pen(area_take_top(&area, 1), 0),
	           titles = area_pen(area_take_top(&area, 1), 0);
	struct pen bottom = area_pen(area_take_bottom(&area, 1), 0);
	pen_put(&title, STYLE_BOLD, " ptop  ");
	pen_put(&title, STYLE_PLAIN, "Pick a process to profile");
	pen_print(&title, STYLE_WARM, "%s%s", picker->filter.text[0] ? "   /" : "",
	          picker->filter.text);
	pen_print(&titles, STYLE_BOLD, "  CPU%%      PID%s  COMMAND",
	          titles.end >= 60 ? "    UID THREADS" : "");

	list_processes(picker);
	list_draw(&picker->list, area, paint_process, picker);
	if (!picker->list.rows.count)
		area_paragraph(area, STYLE_PLAIN,
		               "No process that you may profile matches. Other users' processes "
		               "need sudo.");
	if (picker->filtering)
		prompt_draw(&picker->filter, bottom, "Filter:");
	else
		footer_draw(bottom, (enum action[]){ACTION_OPEN, ACTION_FILTER, ACTION_NONE},
		            (enum action[]){ACTION_LEAVE, ACTION_NONE}, false);
}

void picker_deinit(struct picker *picker)
{
	candidates_deinit(&picker->candidates);
	list_deinit(&picker->list);
}
