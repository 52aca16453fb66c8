#include "ptop/sample/board.h"

#include "ptop/base/clock.h"

void board_set_phase(struct board *board, enum phase phase)
{
	pthread_mutex_lock(&board->lock);
	board->phase = phase;
	board->run.ended = phase == PHASE_ENDED;
	pthread_cond_broadcast(&board->changed);
	pthread_mutex_unlock(&board->lock);
}

enum phase board_await_phase_after(struct board *board, enum phase phase)
{
	pthread_mutex_lock(&board->lock);
	while (board->phase <= phase)
		pthread_cond_wait(&board->changed, &board->lock);
	phase = board->phase;
	pthread_mutex_unlock(&board->lock);
	return phase;
}

void board_post(struct board *board, const struct run_info *run, int64_t start_ns, int64_t now)
{
	pthread_mutex_lock(&board->lock);
	board->run = *run;
	board->start_ns = start_ns;
	board->reached_ns = run->started ? now - start_ns : 0;
	pthread_mutex_unlock(&board->lock);
}

int64_t board_read(struct board *board, struct run_info *run)
{
	pthread_mutex_lock(&board->lock);
	*run = board->run;
	int64_t reached_ns = board->reached_ns;
	pthread_mutex_unlock(&board->lock);
	return reached_ns;
}

int64_t board_elapsed_ns(struct board *board)
{
	pthread_mutex_lock(&board->lock);
	int64_t elapsed_ns = board->run.started ? now_ns() - board->start_ns : 0;
	pthread_mutex_unlock(&board->lock);
	return elapsed_ns;
}
