#include "ptop/base/bell.h"

#include <sys/eventfd.h>

int bell_create(void)
{
	return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void bell_ring(int bell)
{
	eventfd_write(bell, 1);
}

void bell_clear(int bell)
{
	eventfd_t rings;
	eventfd_read(bell, &rings);
}
