/* A tick is a random moment of the target's work only if the thread that takes it runs at once. */
#pragma once

/* Asks the kernel to wake the calling thread on time, and to let it cut in on a busy CPU. */
void punctual_begin(void);
