/* Threads. Each starts with the caller's signal mask. */
#pragma once

#include <pthread.h>

pthread_t thread_start(void *(*run)(void *), void *context); /* aborts if it cannot */
/* Runs a function on a new thread, and returns once the kernel has finished with that thread. */
void thread_run_to_end(void (*run)(void *), void *context);
