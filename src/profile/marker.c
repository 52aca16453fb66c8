#include "ptop/profile/sample.h"

static const struct {
	const char *name, *explanation;
} markers[MARKER_COUNT] = {
        [MARKER_CUT] = {"[cut]", "Stacks that could not be followed to their root: too deep to "
                                 "copy, or through code with no unwind tables. Their self time is "
                                 "right; their callers' totals lack it."},
        [MARKER_UNKNOWN] = {"[unknown]",
                            "Samples at addresses that lay in no known mapping of code."},
        [MARKER_KERNEL] = {"[kernel]",
                           "CPU time in the kernel that no sample saw. Run as root to name all but "
                           "part of each context switch, or use --backend timer to charge it to "
                           "the calling functions."},
        [MARKER_LOST] = {"[lost]", "CPU time whose samples were dropped because ptop fell behind. "
                                   "Lower -F, or raise the locked-memory limit (ulimit -l)."},
        [MARKER_SHORT_LIVED] =
                {"[short-lived threads]",
                 "CPU time that no sample saw in threads and processes that have ended: whole "
                 "lives shorter than a sampling period, and without root their kernel time. Run as "
                 "root to see their functions, or raise -F."},
        [MARKER_NOT_STOPPED] =
                {"[not stopped]",
                 "CPU time of threads that were left alone, since a stop could have harmed them or "
                 "was refused. The perf backend sees it: allow perf_event, or run as root."},
        [MARKER_NOT_SAMPLED] = {"[not sampled]",
                                "CPU time that threads used before ptop had found them, or while "
                                "no sample arrived. The perf backend, as root, sees it."},
        [MARKER_RUNNABLE] =
                {"[waiting for a CPU]",
                 "Time in which a thread could have run, but every CPU that it may use was busy."},
        [MARKER_DISK] = {"[waiting for disk]",
                         "Time in uninterruptible sleep, nearly always on storage."},
        [MARKER_STOPPED] = {"[stopped]", "Time in which the thread was stopped: by Ctrl-Z, a "
                                         "signal, a debugger, or one of ptop's own brief stops."},
        [MARKER_BLOCKED] = {"[blocked]", "Time asleep whose stack was not seen: the waits were too "
                                         "brief, or ptop may not read the thread's memory."},
        [MARKER_PROBES] = {"[probes]", "CPU time that counting and timing cost the target. It "
                                       "would not be spent without them."},
};

const char *marker_name(enum marker marker)
{
	return markers[marker].name;
}

const char *marker_explanation(enum marker marker)
{
	return markers[marker].explanation;
}
