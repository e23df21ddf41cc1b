// What lies beyond an array's edge, by scipy.ndimage's names.
#pragma once

#include "ir/kernels/border.h"

extern const char *const pl_border_names[PL_BORDER_COUNT + 1]; // ends with nullptr
// kernels/border.h, for a schedule to list.
extern const char pl_border_text[];
