/* The program and its library each have a copy of this. */
#pragma once

static volatile long sink;

__attribute__((noinline)) static void in_header(void)
{
	sink += 2;
}
