#include "ptop/sample/stopped.h"

#include "ptop/target/procfs.h"

bool stopped_has_signal_to_handle(const struct stopped *stopped)
{
	AUTO_FREE char *status = procfs_status(stopped->tid);
	return (procfs_number(status, "SigPnd", 16) | procfs_number(status, "ShdPnd", 16)) &
	       procfs_number(status, "SigCgt", 16) & ~procfs_number(status, "SigBlk", 16);
}
