/* Counts for columns that are too narrow for all their digits. */
#pragma once

#include "ptop/base/text.h"

struct figure figure_brief(double count); /* four columns at most: "950", "1.2k", "34M" */
