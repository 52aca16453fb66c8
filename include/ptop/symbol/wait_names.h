/* Names what a sleeping thread waits in. */
#pragma once

#include <stdint.h>

/* "[in epoll_wait]" for a wait_number(). To be freed. */
char *wait_name(uint32_t number);
