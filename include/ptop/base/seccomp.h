/* A seccomp filter may kill whoever makes a forbidden call, so a forked child makes it first. */
#pragma once

#include <stdbool.h>

/* Whether the call reaches the kernel. It is made with arguments that can do nothing. */
bool seccomp_allows(long system_call);
