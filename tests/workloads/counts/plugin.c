/* A library that is loaded late, and calls its own function once as it is. */
#include "shared.h"

__attribute__((noinline)) void plugged(void)
{
	sink++;
}

__attribute__((constructor)) static void begin(void)
{
	plugged();
	in_header();
}
