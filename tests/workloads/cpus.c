/* A library to preload, which makes a program believe in 128 processors. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <unistd.h>

long sysconf(int name)
{
	long (*real)(int) = (long (*)(int))dlsym(RTLD_NEXT, "sysconf");
	return name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF ? 128 : real(name);
}
