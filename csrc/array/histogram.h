// Histograms, fused with the expression under them. They run at once.
#pragma once

#include "array/array.h"

enum { PL_MAX_BINS = 1 << 30 };

// Equal bins from `low` to `high`, which are finite. The last bin includes `high`.
typedef struct {
  int64_t bins;
  double low, high;
  bool is_measured; // the ends are elements, so NumPy works out the edges in the array's own type
} pl_binning;

// Gives an i64 count for each bin. NaN and elements beyond the ends have none.
pl_status pl_array_histogram(pl_array *out, pl_array *array, const pl_binning *binning);
