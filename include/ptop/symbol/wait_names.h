/* Names what a sleeping thread waits in. */
#pragma once

#include <stdint.h>

/* "[in epoll_wait]" for an x86-64 system call number. To be freed. */
char *wait_name(uint32_t system_call);
