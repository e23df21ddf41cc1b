#pragma once

#include "array/array.h"

// `count` rows from `first`, counted from 0, for reading. Those of an element-wise expression are
// the same expression of its inputs' rows, and stay pending. Otherwise they are a view.
pl_status pl_array_rows(pl_array *out, pl_array *array, int64_t first, int64_t count);
