/* A descriptor that one thread makes readable to wake another. */
#pragma once

int bell_create(void);
void bell_ring(int bell);
void bell_clear(int bell);
