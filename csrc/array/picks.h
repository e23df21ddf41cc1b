// What gather.c gives to scatter.c. A *key* numbers, from 1, what one set of indices picks.
#pragma once

#include "array/selection.h"

typedef struct {
  pl_layout layout; // of the picked elements, where every index is 1
  pl_shape common;  // to which the indices broadcast
  int last_axes;    // that follow the indices' axes
} pl_selection;

pl_status pl_lay_out_picks(pl_selection *out, const pl_array *array, const pl_picks *picks);
// Computes the indices, and fails at the first that is out of range.
pl_status pl_check_picks(const pl_array *array, const pl_picks *picks);

// The rest take computed arrays and checked picks, which are not empty.

// The greatest key that there could be.
int64_t pl_count_keys(const pl_array *array, const pl_picks *picks);
// Dense, of the common shape.
pl_status pl_find_keys(pl_array *out, const pl_array *array, const pl_picks *picks,
                       const pl_selection *chosen);
// Whether any key comes twice. The host waits for the answer.
pl_status pl_find_repeats(bool *found, const pl_array *array, const pl_picks *picks,
                          const pl_selection *chosen);

// Writes `values`, or if they are nullptr `value`, in no fixed order. `wanted` is nullptr, or a
// mask of the common shape that says which keys to write.
pl_status pl_store_picks(const pl_array *target, const pl_picks *picks, const pl_selection *chosen,
                         const pl_array *values, pl_scalar value, const pl_array *wanted);
