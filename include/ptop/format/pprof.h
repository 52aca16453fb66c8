/* The fields of pprof's profile.proto, and from 1000 up those that ptop adds, which other readers
 * skip. Saved files depend on every number and word here: add, and never change. A new field that
 * an older ptop can safely ignore needs no new version. docs/formats.md says what each holds. */
#pragma once

#include "ptop/profile/catalog.h"
#include "ptop/profile/sample.h"

#define PPROF_VERSION 1
#define PPROF_FIRST_OWN_FIELD 1000

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_DURATION_NS = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
	PROFILE_VERSION = 1000,
	PROFILE_RUN = 1001,
	PROFILE_SLICE = 1002,
	PROFILE_READING = 1003,

	VALUE_TYPE_NAME = 1,
	VALUE_TYPE_UNIT = 2,

	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3,
	SAMPLE_PART = 1000,

	LABEL_KEY = 1,
	LABEL_TEXT = 2,
	LABEL_NUMBER = 3,

	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_PATH = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILES = 8,
	MAPPING_HAS_LINES = 9,
	MAPPING_HAS_INLINED_FRAMES = 10,
	MAPPING_KIND = 1000,
	MAPPING_NAME = 1001,
	MAPPING_HINT = 1002,
	MAPPING_WORD_SIZE = 1003,
	MAPPING_END_ADDR = 1004,
	MAPPING_MODIFIED_NS = 1005,

	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,
	LOCATION_SYMBOL_ADDR = 1000,
	LOCATION_SYMBOL_SIZE = 1001,

	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,

	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_SYSTEM_NAME = 3,
	FUNCTION_FILE = 4,
	FUNCTION_START_LINE = 5,
	FUNCTION_IDENTITY = 1000,
	FUNCTION_MAPPING = 1001,
	FUNCTION_INLINED = 1002,
	FUNCTION_DECLARED_FILE = 1003,
	FUNCTION_NOTE = 1004,
	FUNCTION_CALLS = 1005,

	RUN_COMMAND = 1,
	RUN_PID = 2,
	RUN_PROCESS_COUNT = 3,
	RUN_THREAD_COUNT = 4,
	RUN_BACKEND = 5,
	RUN_PASSED_OVER = 6,
	RUN_RATE_HZ = 7,
	RUN_LOST = 8,
	RUN_CHARGED_NS = 9,
	RUN_WALL = 10,
	RUN_UNIT = 11,
	RUN_HALF_LIFE_NS = 12,
	RUN_IDLE_THREADS = 13,
	RUN_FROM_NS = 14,
	RUN_TO_NS = 15,

	SLICE_START_NS = 1,
	SLICE_END_NS = 2,
	SLICE_CPU_NS = 3,

	PART_SLICE = 1,
	PART_SAMPLES = 2,
	PART_WEIGHT = 3,
	PART_SQUARE = 4,

	READING_WHERE = 1,
	READING_NAME = 2,
	READING_FILE = 3,
	READING_LINE = 4,
	READING_NOTE = 5,
	READING_KIND = 6,
	READING_DOUBTFUL = 7,
	READING_PLACES = 8,
	READING_HITS = 9,
	READING_ERROR = 10,
	READING_FROM_NS = 11,
	READING_TO_NS = 12,
	READING_WEIGHT_PER_HIT = 13,
	READING_TIMES = 14,

	TIMES_UNFINISHED = 1,
	TIMES_P50_NS = 2,
	TIMES_P99_NS = 3,
	TIMES_MAX_NS = 4,
	TIMES_RESOLUTION_NS = 5,
	TIMES_CLASSES = 6,
};

static const char *const pprof_state_words[] = {
        [STATE_RUNNING] = "running",
        [STATE_RUNNABLE] = "runnable",
        [STATE_BLOCKED] = "blocked",
};

static const char *const pprof_fixed_module_words[] = {
        [MODULE_MARKERS] = "markers",
        [MODULE_WAITS] = "waits",
        [MODULE_KERNEL] = "kernel",
};

static const char *const pprof_module_kind_words[] = {
        [MODULE_KIND_NONE] = "none",       [MODULE_KIND_PROGRAM] = "program",
        [MODULE_KIND_LIBRARY] = "library", [MODULE_KIND_KERNEL] = "kernel",
        [MODULE_KIND_JIT] = "jit",
};

/* The sum of the squares of samples that weigh the same, which a part need not state. */
static inline double pprof_even_square(double weight, uint64_t samples)
{
	return samples ? weight * weight / (double)samples : 0;
}
